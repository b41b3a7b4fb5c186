#include "writer/symbols/debug_info.h"

#include "writer/symbols/debug_file.h"

/** libdw would read on past the end of a last string without its zero. */
static bool ends_with_zero(const struct elf_file *file, const char *name)
{
	struct cursor strings = elf_file_contents(file, name);
	return !strings.size || !strings.bytes[strings.size - 1];
}

/*
 * libdw reads and decompresses each section that it knows, needed or not. It would also follow the
 * link to a dwz file without checking what it finds. It skips sections that claim to have no
 * contents.
 */
static Dwarf *begin_dwarf(struct elf_file *file)
{
	static const char *const unwanted[] = { ".debug_loc",	    ".debug_loclists",
						".debug_macro",	    ".debug_macinfo",
						".debug_frame",	    ".debug_pubnames",
						".gnu_debugaltlink" };
	for (size_t i = 0; i < COUNT_OF(unwanted); i++) {
		GElf_Shdr header;
		Elf_Scn *section = elf_file_section(file, unwanted[i], &header);
		if (section) {
			header.sh_type = SHT_NOBITS;
			gelf_update_shdr(section, &header);
		}
	}
	sections_decompress(file);
	Dwarf *dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	if (ends_with_zero(file, ".debug_str") && ends_with_zero(file, ".debug_line_str"))
		return dwarf;
	dwarf_end(dwarf);
	return NULL;
}

static void read_listed_ranges(struct debug_info *info)
{
	Dwarf_Aranges *list;
	size_t count;
	if (dwarf_getaranges(info->dwarf, &list, &count))
		return;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Addr start;
		Dwarf_Word size;
		Dwarf_Off offset;
		if (!dwarf_getarangeinfo(dwarf_onearange(list, i), &start, &size, &offset) &&
		    !is_discarded_address(start))
			ranges_add(&info->listed, start, start + size, ~offset);
	}
	ranges_sort(&info->listed);
}

/* clang writes no .debug_aranges, and a program may mix its units with gcc's. */
static void search_units(struct debug_info *info)
{
	Dwarf_Die root;
	info->has_searched = true;
	Dwarf_CU *unit = NULL;
	while (!dwarf_get_units(info->dwarf, unit, &unit, NULL, NULL, &root, NULL)) {
		Dwarf_Addr base, start, end;
		ptrdiff_t next = 0;
		while (root.addr && (next = dwarf_ranges(&root, next, &base, &start, &end)) > 0)
			if (!is_discarded_address(start))
				ranges_add(&info->searched, start, end, ~dwarf_dieoffset(&root));
	}
	ranges_sort(&info->searched);
}

/* dwp puts it beside the binary, and packagers beside the debug file. */
static void open_package(struct elf_file *package, const char *binary_path, const char *debug_path)
{
	AUTO_FREE char *by_binary = xasprintf("%s.dwp", binary_path);
	AUTO_FREE char *by_debug_file = xasprintf("%s.dwp", debug_path);
	if (!package_open(package, by_binary))
		package_open(package, by_debug_file);
}

void debug_info_read(struct debug_info *info, const char *path,
		     const struct binary_description *binary)
{
	struct elf_file *file = &info->file;
	info->units.file = file;
	if (debug_file_find_shared(&info->shared_file, file, path, binary)) {
		info->shared = begin_dwarf(&info->shared_file);
		elf_file_detach(&info->shared_file);
	}
	info->dwarf = begin_dwarf(file);
	if (!info->dwarf)
		return;
	if (info->shared)
		dwarf_setalt(info->dwarf, info->shared);
	info->units.line_programs = elf_file_contents(file, ".debug_line");
	if (elf_file_contents(file, ".debug_addr").size)
		open_package(&info->units.package, binary->path, path);
	read_listed_ranges(info);
}

void debug_info_free(struct debug_info *info)
{
	unit_set_free(&info->units);
	array_free(&info->listed);
	array_free(&info->searched);
	dwarf_end(info->dwarf);
	dwarf_end(info->shared);
	elf_file_close(&info->shared_file);
	elf_file_close(&info->file);
}

/*
 * Offsets are inverted so that the first unit wins: the linker kept its copy of a template. Another
 * may claim the address only for code that was discarded, and then has no line for it.
 */
static struct unit *find_in(struct debug_info *info, const range_index *ranges, uint64_t address)
{
	struct unit *without_line = NULL;
	for (const struct range *range = ranges_find(ranges, address); range;
	     range = ranges_find_up_to(ranges, address, range->value - 1)) {
		Dwarf_Die root;
		if (!dwarf_offdie(info->dwarf, ~range->value, &root))
			continue;
		struct unit *unit = unit_of(&info->units, &root);
		if (unit && line_table_find(&unit->lines, address))
			return unit;
		if (unit && !without_line && unit_find_scope(unit, address))
			without_line = unit;
	}
	return without_line;
}

struct unit *debug_info_find_unit(struct debug_info *info, uint64_t address)
{
	struct unit *unit = find_in(info, &info->listed, address);
	if (unit)
		return unit;
	if (!info->has_searched)
		search_units(info);
	return find_in(info, &info->searched, address);
}
