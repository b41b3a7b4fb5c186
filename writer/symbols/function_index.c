#include "writer/symbols/function_index.h"

#include <dwarf.h>

#include "base/strings.h"

static uintptr_t identity(const Dwarf_Die *die)
{
	return (uintptr_t)die_declaration(*die).addr;
}

Dwarf_Die function_line_owner(struct unit_set *units, Dwarf_Die *die)
{
	if (die_number(die, DW_AT_decl_line))
		return *die;
	Dwarf_Die declaration = die_declaration(*die), parent;
	bool is_member = unit_find_parent(units, &declaration, &parent) &&
			 (dwarf_tag(&parent) == DW_TAG_structure_type ||
			  dwarf_tag(&parent) == DW_TAG_class_type);
	return is_member ? parent : *die;
}

uint64_t function_index_entry(struct function_index *index, Dwarf_Die *die)
{
	if (!index->has_entries) {
		index->has_entries = true;
		array_for_each (scope, &index->unit->scopes)
			if (!scope->caller)
				hash_map_put(&index->entries, identity(&scope->die), 0,
					     scope->entry);
	}
	return hash_map_get(&index->entries, identity(die), 0);
}

/* Lines of two files cannot be compared, so the first file stays. */
static void offer_line(struct function_index *index, const struct scope *scope, const char *file,
		       uint32_t line)
{
	if (!scope || !file || !line)
		return;
	uintptr_t function = identity(&scope->die);
	uint64_t known = hash_map_get(&index->first_lines, function, (uintptr_t)file);
	if (!known || line < known)
		hash_map_put(&index->first_lines, function, (uintptr_t)file, line);
	if (!hash_map_get(&index->first_files, function, 0))
		hash_map_put(&index->first_files, function, 0, (uintptr_t)file);
}

static void index_first_lines(struct function_index *index)
{
	struct unit *unit = index->unit;
	index->has_first_lines = true;
	array_for_each (row, &unit->lines.rows) {
		struct scope *scope = unit_find_scope(unit, row->start);
		/* clang may count a prologue to the first inlined call. */
		if (scope && row->start < row->end &&
		    row->start != unit_outermost(unit, scope)->entry)
			offer_line(index, scope, source_file_of_row(unit, row), row->line);
	}
	array_for_each (scope, &unit->scopes)
		offer_line(index, unit_caller(unit, scope),
			   source_file_of_die(unit->set, &scope->die, DW_AT_call_file),
			   die_number(&scope->die, DW_AT_call_line));
}

uint32_t function_index_first_line(struct function_index *index, Dwarf_Die *die,
				   const char **file_ret)
{
	struct unit *unit = index->unit;
	const struct line_row *row =
		line_table_find_entry(&unit->lines, function_index_entry(index, die));
	if (row) {
		*file_ret = source_file_of_row(unit, row);
		return row->line;
	}
	if (!index->has_first_lines)
		index_first_lines(index);
	const char *file = hash_map_get_pointer(&index->first_files, identity(die), 0);
	if (file)
		*file_ret = file;
	return (uint32_t)hash_map_get(&index->first_lines, identity(die), (uintptr_t)file);
}

/* A collision only costs a comparison. */
static uint64_t name_and_line(struct function_index *index, Dwarf_Die *die)
{
	const char *name = die_string(die, DW_AT_name);
	Dwarf_Die owner = function_line_owner(index->unit->set, die);
	return hash_text(name ? name : "") + die_number(&owner, DW_AT_decl_line);
}

static void index_definitions(struct function_index *index)
{
	index->has_definitions = true;
	struct hash_map seen = { 0 };
	array_for_each (die, &index->unit->containers) {
		if (dwarf_tag(die) != DW_TAG_subprogram || hash_map_get(&seen, identity(die), 0))
			continue;
		hash_map_put(&seen, identity(die), 0, true);
		uint64_t key = name_and_line(index, die);
		size_t next = hash_map_get(&index->definition_by_line, key, 0);
		array_append(&index->definitions, (struct definition){ .die = *die, .next = next });
		hash_map_put(&index->definition_by_line, key, 0, index->definitions.count);
	}
	hash_map_free(&seen);
}

size_t function_index_same_name(struct function_index *index, Dwarf_Die *die)
{
	if (!index->has_definitions)
		index_definitions(index);
	return hash_map_get(&index->definition_by_line, name_and_line(index, die), 0);
}

void function_index_destroy(struct function_index *index)
{
	hash_map_free(&index->entries);
	hash_map_free(&index->first_lines);
	hash_map_free(&index->definition_by_line);
	hash_map_free(&index->first_files);
	array_free(&index->definitions);
	free(index);
}
