#include "writer/symbols/function_index.h"

#include <dwarf.h>

#include "writer/symbols/names.h"
#include "writer/symbols/source_files.h"

static uintptr_t identity(const Dwarf_Die *die)
{
	return (uintptr_t)die_declaration(*die).addr;
}

Dwarf_Die function_place(struct unit_set *units, Dwarf_Die *die)
{
	if (die_number(die, DW_AT_decl_line))
		return *die;
	Dwarf_Die declaration = die_declaration(*die), parent;
	bool is_member = unit_find_parent(units, &declaration, &parent) &&
			 (dwarf_tag(&parent) == DW_TAG_structure_type ||
			  dwarf_tag(&parent) == DW_TAG_class_type);
	return is_member ? parent : *die;
}

static void index_entries(struct function_index *index)
{
	index->has_entries = true;
	array_for_each (scope, &index->unit->scopes)
		if (!scope->caller)
			hash_map_put(&index->entries, identity(&scope->die), 0, scope->entry);
}

uint64_t function_index_entry(struct function_index *index, Dwarf_Die *die)
{
	if (!index->has_entries)
		index_entries(index);
	return hash_map_get(&index->entries, identity(die), 0);
}

/* Lines of two files cannot be compared, so the first file stays. */
static void offer_line(struct function_index *index, const struct scope *scope, const char *file,
		       uint32_t line)
{
	if (!scope || !file || !line)
		return;
	uint64_t place = (uint64_t)string_set_add(&index->files, file, strlen(file)) << 32 | line;
	uint64_t known = hash_map_get(&index->first_lines, identity(&scope->die), 0);
	if (!known || (known >> 32 == place >> 32 && place < known))
		hash_map_put(&index->first_lines, identity(&scope->die), 0, place);
}

static void index_first_lines(struct function_index *index)
{
	struct unit *unit = index->unit;
	index->has_first_lines = true;
	array_for_each (row, &unit->lines.rows) {
		const struct scope *scope = unit_find_scope(unit, row->start);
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
	uint64_t place = hash_map_get(&index->first_lines, identity(die), 0);
	if (place)
		*file_ret =
			name_keep(unit->set->names, index->files.strings.items[place >> 32].text);
	return (uint32_t)place;
}

static void find_key(struct function_index *index, Dwarf_Die *die, uint64_t key_ret[2])
{
	const char *name = die_string(die, DW_AT_name);
	Dwarf_Die place = function_place(index->unit->set, die);
	key_ret[0] = name ? 1 + string_set_add(&index->names, name, strlen(name)) : 0;
	key_ret[1] = die_number(&place, DW_AT_decl_line);
}

static void index_definitions(struct function_index *index)
{
	index->has_definitions = true;
	struct hash_map seen = { 0 };
	array_for_each (container, &index->unit->containers) {
		Dwarf_Die *die = &container->die;
		if (dwarf_tag(die) != DW_TAG_subprogram || hash_map_get(&seen, identity(die), 0))
			continue;
		hash_map_put(&seen, identity(die), 0, true);
		uint64_t key[2];
		find_key(index, die, key);
		size_t next = hash_map_get(&index->definition_by_place, key[0], key[1]);
		array_append(&index->definitions, (struct definition){ *die, next });
		hash_map_put(&index->definition_by_place, key[0], key[1], index->definitions.count);
	}
	hash_map_free(&seen);
}

size_t function_index_namesakes(struct function_index *index, Dwarf_Die *die)
{
	if (!index->has_definitions)
		index_definitions(index);
	uint64_t key[2];
	find_key(index, die, key);
	return hash_map_get(&index->definition_by_place, key[0], key[1]);
}

void function_index_free(struct function_index *index)
{
	hash_map_free(&index->entries);
	hash_map_free(&index->first_lines);
	hash_map_free(&index->definition_by_place);
	string_set_free(&index->names);
	string_set_free(&index->files);
	array_free(&index->definitions);
}
