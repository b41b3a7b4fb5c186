/*
 * Split units that libdw does not find: those in a .dwp before elfutils 0.191, and those in zstd
 * sections before 0.189. Each is shown to libdw as a file of its own.
 */
#pragma once

#include <elfutils/libdw.h>

#include "writer/symbols/sections.h"

/** All zeros is none. */
struct packaged_unit {
	struct elf_file file;
	Dwarf *dwarf;
	Dwarf_Die root;
	/* libdw knows nothing of the skeleton, so it needs help with range lists. */
	struct cursor range_lists;
	uint64_t base_address;
	uint16_t version;
	uint8_t address_size, offset_size;
};

/** Opens a .dwp, or a .dwo with its one unit. */
bool package_open(struct elf_file *package, const char *path);

/** @param binary Holds @p skeleton. Both it and the package must outlive the unit. */
bool packaged_unit_open(struct packaged_unit *unit, const struct elf_file *package,
			const struct elf_file *binary, Dwarf_Die *skeleton);
void packaged_unit_close(struct packaged_unit *unit);
/** As dwarf_ranges(), for an entry of the unit. Just that if @p unit is none. */
ptrdiff_t packaged_unit_ranges(const struct packaged_unit *unit, Dwarf_Die *die, ptrdiff_t next,
			       Dwarf_Addr *base, Dwarf_Addr *start_ret, Dwarf_Addr *end_ret);
