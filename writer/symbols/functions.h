/* The name and source location of each function in the debug information, the same for all its
 * instances. */
#pragma once

#include "writer/symbols/unit.h"

struct function {
	const char *name, *linkage_name; /**< Both NULL for a function without a name. */
	const char *file;
	uint32_t line;
	bool is_named; /**< No symbol is to overrule the name, as a public alias does in C. */
};

/** All zeros but for the units is the empty set. */
struct function_set {
	struct unit_set *units;
	struct hash_map by_declaration, indexes;
};

/** @param unit Has code of the function, out of line or inlined. */
const struct function *function_of(struct function_set *set, struct unit *unit, Dwarf_Die *die);
/** gcc describes an outlined body within the function that holds it. @return That, or NULL. */
const struct function *function_holding(struct function_set *set, struct unit *unit,
					Dwarf_Die *body);
/**
 * With -g1 it does not, and leaves no code to an inlined holder that only forks.
 *
 * @return The last function up to @p line in the file of @p stem whose name is part of the stem's;
 * or NULL.
 */
const struct function *function_before(struct function_set *set, struct unit *unit,
				       const struct function *stem, uint32_t line);
void function_set_free(struct function_set *set);
