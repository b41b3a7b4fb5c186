#include "writer/symbols/package.h"

#include <dwarf.h>

#include "writer/symbols/debug_file.h"

/* The same in GNU's index for DWARF 4 and in that of DWARF 5. */
enum column {
	COLUMN_INFO = 1,
	COLUMN_ABBREVIATIONS = 3,
	COLUMN_STRING_OFFSETS = 6,
	COLUMN_RANGE_LISTS = 8,
};

#define WORD sizeof(uint32_t)

/** A unit's row in the index. */
struct contributions {
	bool is_whole_file;
	struct cursor columns, offsets, sizes;
};

bool package_open(struct elf_file *package, const char *path)
{
	static const char *const wanted[] = { ".debug_cu_index",     ".debug_info.dwo",
					      ".debug_abbrev.dwo",   ".debug_str.dwo",
					      ".debug_rnglists.dwo", ".debug_str_offsets.dwo" };
	if (!debug_file_open(package, path))
		return false;
	sections_decompress(package);
	for (size_t i = 0; i < COUNT_OF(wanted); i++)
		elf_file_contents(package, wanted[i]);
	elf_file_detach(package);
	return true;
}

/** @return The row, counting from 1, or 0. */
static uint64_t find_row(struct cursor ids, struct cursor rows, uint64_t id)
{
	uint64_t count = rows.size / WORD, mask = count - 1, slot = id & mask;
	for (uint64_t tries = 0; tries < count; tries++) {
		uint64_t row = cursor_number_at(rows, slot * WORD, WORD);
		if (!row || cursor_number_at(ids, slot * sizeof(id), sizeof(id)) == id)
			return row;
		slot = (slot + ((id >> 32 & mask) | 1)) & mask;
	}
	return 0;
}

static bool find_contributions(const struct elf_file *package, uint64_t id,
			       struct contributions *ret)
{
	struct cursor index = elf_file_contents(package, ".debug_cu_index");
	*ret = (struct contributions){ .is_whole_file = !index.size };
	cursor_take(&index, WORD); /* The version. */
	uint64_t row_size = cursor_number(&index, WORD) * WORD;
	uint64_t unit_count = cursor_number(&index, WORD);
	uint64_t slot_count = cursor_number(&index, WORD);
	struct cursor ids = cursor_take(&index, slot_count * sizeof(id));
	struct cursor rows = cursor_take(&index, slot_count * WORD);
	uint64_t row = find_row(ids, rows, id);
	if (!row)
		return ret->is_whole_file;
	ret->columns = cursor_take(&index, row_size);
	ret->offsets = cursor_from(index, (row - 1) * row_size);
	ret->sizes = cursor_from(ret->offsets, unit_count * row_size);
	return true;
}

static struct cursor contribution(const struct elf_file *package, struct contributions row,
				  enum column column, const char *name)
{
	struct cursor section = elf_file_contents(package, name);
	while (row.columns.size) {
		struct cursor part = cursor_from(section, cursor_number(&row.offsets, WORD));
		uint64_t size = cursor_number(&row.sizes, WORD);
		if (cursor_number(&row.columns, WORD) == column)
			return cursor_take(&part, size);
	}
	return row.is_whole_file ? section : (struct cursor){ 0 };
}

/** libdw would check an offset against sections that it may not have. */
static uint64_t raw_offset(const struct packaged_unit *unit, Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	if (!dwarf_attr(die, name, &attribute))
		return 0;
	struct cursor value = { .bytes = attribute.valp, .size = unit->offset_size };
	return cursor_number(&value, value.size);
}

static bool begin_unit(struct packaged_unit *unit, uint64_t id)
{
	unit->dwarf = dwarf_begin_elf(unit->file.elf, DWARF_C_READ, NULL);
	Dwarf_CU *found = NULL;
	while (unit->dwarf &&
	       !dwarf_get_units(unit->dwarf, found, &found, NULL, NULL, &unit->root, NULL)) {
		uint64_t own_id;
		if (!dwarf_cu_info(found, NULL, NULL, NULL, NULL, &own_id, NULL, NULL) &&
		    own_id == id && unit->root.addr)
			return true;
	}
	return false;
}

bool packaged_unit_open(struct packaged_unit *unit, const struct elf_file *package,
			const struct elf_file *binary, Dwarf_Die *skeleton)
{
	uint64_t id;
	struct contributions row;
	if (dwarf_cu_info(skeleton->cu, &unit->version, NULL, NULL, NULL, &id, &unit->address_size,
			  &unit->offset_size) ||
	    !find_contributions(package, id, &row))
		return false;
	struct cursor strings = elf_file_contents(package, ".debug_str.dwo");
	if (!strings.size || strings.bytes[strings.size - 1])
		return false;

	bool is_gnu = unit->version < 5;
	struct cursor addresses = cursor_from(
		elf_file_contents(binary, ".debug_addr"),
		raw_offset(unit, skeleton, is_gnu ? DW_AT_GNU_addr_base : DW_AT_addr_base));
	if (is_gnu)
		unit->range_lists = cursor_from(elf_file_contents(binary, ".debug_ranges"),
						raw_offset(unit, skeleton, DW_AT_GNU_ranges_base));
	else
		unit->range_lists =
			contribution(package, row, COLUMN_RANGE_LISTS, ".debug_rnglists.dwo");
	if (dwarf_lowpc(skeleton, &unit->base_address))
		unit->base_address = 0;

	const struct named_section sections[] = {
		{ ".debug_info", contribution(package, row, COLUMN_INFO, ".debug_info.dwo") },
		{ ".debug_abbrev",
		  contribution(package, row, COLUMN_ABBREVIATIONS, ".debug_abbrev.dwo") },
		{ ".debug_str_offsets",
		  contribution(package, row, COLUMN_STRING_OFFSETS, ".debug_str_offsets.dwo") },
		{ ".debug_str", strings },
		{ ".debug_addr", addresses },
		{ ".debug_rnglists", unit->range_lists },
	};
	if (sections_make_file(&unit->file, sections, COUNT_OF(sections)) && begin_unit(unit, id))
		return true;
	packaged_unit_close(unit);
	return false;
}

void packaged_unit_close(struct packaged_unit *unit)
{
	dwarf_end(unit->dwarf);
	elf_file_close(&unit->file);
	*unit = (struct packaged_unit){ 0 };
}

static uint64_t list_offset(const struct packaged_unit *unit, Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Word index;
	if (dwarf_whatform(dwarf_attr(die, DW_AT_ranges, &attribute)) != DW_FORM_rnglistx)
		return raw_offset(unit, die, DW_AT_ranges);
	attribute.form = DW_FORM_udata;
	if (dwarf_formudata(&attribute, &index))
		return UINT64_MAX;
	/* The offsets follow the header, and count from there. */
	uint64_t header_size = unit->offset_size == 4 ? 12 : 20;
	return header_size + cursor_number_at(unit->range_lists,
					      header_size + index * unit->offset_size,
					      unit->offset_size);
}

/* dwarf_ranges() takes a base only along with an offset, which here may be 0 and mean none. */
static ptrdiff_t read_gnu_range(const struct packaged_unit *unit, uint64_t offset, uint64_t *base,
				uint64_t *start_ret, uint64_t *end_ret)
{
	struct cursor list = cursor_from(unit->range_lists, offset);
	uint64_t base_mark = unit->address_size == 4 ? UINT32_MAX : UINT64_MAX;
	for (;;) {
		uint64_t start = cursor_number(&list, unit->address_size);
		uint64_t end = cursor_number(&list, unit->address_size);
		if (start != base_mark) {
			*start_ret = *base + start;
			*end_ret = *base + end;
			return start || end ? list.bytes - unit->range_lists.bytes : 0;
		}
		*base = end;
	}
}

ptrdiff_t packaged_unit_ranges(const struct packaged_unit *unit, Dwarf_Die *die, ptrdiff_t next,
			       Dwarf_Addr *base, Dwarf_Addr *start_ret, Dwarf_Addr *end_ret)
{
	if (!unit->dwarf || !dwarf_hasattr(die, DW_AT_ranges))
		return dwarf_ranges(die, next, base, start_ret, end_ret);
	if (!next) {
		*base = unit->base_address;
		next = (ptrdiff_t)min_u64(list_offset(unit, die), unit->range_lists.size);
	}
	if (unit->version < 5)
		return read_gnu_range(unit, (uint64_t)next, base, start_ret, end_ret);
	return dwarf_ranges(die, next, base, start_ret, end_ret);
}
