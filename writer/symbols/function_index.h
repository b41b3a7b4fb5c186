/* What a unit's other entries and lines tell of a function. Each part is built at its first use. */
#pragma once

#include "writer/symbols/unit.h"

struct definition {
	Dwarf_Die die;
	size_t next; /**< The next of this name and line, as an index plus 1; or 0. */
};

/** All zeros but for the unit is the empty index. */
struct function_index {
	struct unit *unit;
	bool has_entries, has_first_lines, has_definitions;
	struct hash_map entries, first_files, first_lines, definition_by_line;
	ARRAY(struct definition) definitions;
};

/** @return Where an instance that is not inlined starts, or 0. */
uint64_t function_index_entry(struct function_index *index, Dwarf_Die *die);
/** For -g1, which may not say where a function is defined: the first line that has its code. */
uint32_t function_index_first_line(struct function_index *index, Dwarf_Die *die,
				   const char **file_ret);
/** @return The link to the first definition with the entry's unqualified name and its line. */
size_t function_index_same_name(struct function_index *index, Dwarf_Die *die);
void function_index_destroy(struct function_index *index);

/** Finds the entry that has the function's line: for gcc's lambdas, that is their class. */
Dwarf_Die function_line_owner(struct unit_set *units, Dwarf_Die *die);
