/* The functions, inlined calls and lines of one compilation unit. */
#pragma once

#include <elfutils/libdw.h>

#include "common/string_set.h"
#include "writer/symbols/symbols.h"

struct unit;

/** Walks the unit's tree, once. Strings go to @p names. */
struct unit *unit_create(Dwarf_Die *root, struct string_set *names);
void unit_destroy(struct unit *unit);

/**
 * As binary_resolve(), but the outermost frame's names are NULL where no function is described.
 * Where @p capacity is too small, the innermost frames are left out.
 */
size_t unit_resolve(struct unit *unit, uint64_t address, struct source_frame *frames,
		    size_t capacity);
