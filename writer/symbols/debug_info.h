/* The DWARF of one binary. Only the units that addresses fall into are read. */
#pragma once

#include "writer/symbols/functions.h"

/** All zeros is none. The caller sets the file, and the units' symbols and names. */
struct debug_info {
	struct elf_file file, shared_file;
	Dwarf *dwarf, *shared;
	struct unit_set units;
	/* Both lead to a unit's offset. The second is built when the first one fails. */
	range_index listed, searched;
	bool has_searched;
};

/** @param path Of the file, for finding those that it names. */
void debug_info_read(struct debug_info *info, const char *path,
		     const struct binary_description *binary);
void debug_info_free(struct debug_info *info);
/** @return NULL if no unit holds the address. */
struct unit *debug_info_find_unit(struct debug_info *info, uint64_t address);
