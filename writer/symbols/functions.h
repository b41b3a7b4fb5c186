/* The name and source location of each function in the DWARF, the same for all its instances. */
#pragma once

#include "writer/symbols/symbols.h"
#include "writer/symbols/unit.h"

/** @param unit Has code of the function, out of line or inlined. */
const struct function *function_of(struct unit *unit, Dwarf_Die *die);
/** gcc describes an outlined body within the function that holds it. @return That, or NULL. */
const struct function *function_holding(struct unit *unit, Dwarf_Die *body);
/**
 * With -g1 it does not, and leaves no code to an inlined holder that only forks.
 *
 * @return The last function up to @p line in the file of @p stem whose name is part of the stem's;
 * or NULL.
 */
const struct function *function_before(struct unit *unit, const struct function *stem,
				       uint32_t line);
