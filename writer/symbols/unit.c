#include "writer/symbols/unit.h"

#include <dwarf.h>

#include "base/strings.h"
#include "writer/symbols/names.h"

#define MAX_REFERENCES 8

const char *die_string(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

uint32_t die_number(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;
	if (dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value))
		return 0;
	return (uint32_t)value;
}

bool die_to_sibling(Dwarf_Die *die)
{
	Dwarf_Off offset = dwarf_dieoffset(die);
	return !dwarf_siblingof(die, die) && dwarf_dieoffset(die) > offset;
}

Dwarf_Die die_declaration(Dwarf_Die die)
{
	for (int i = 0; i < MAX_REFERENCES; i++) {
		Dwarf_Attribute attribute;
		Dwarf_Die origin;
		if ((!dwarf_attr(&die, DW_AT_abstract_origin, &attribute) &&
		     !dwarf_attr(&die, DW_AT_specification, &attribute)) ||
		    !dwarf_formref_die(&attribute, &origin))
			break;
		die = origin;
	}
	return die;
}

/* gold leaves a discarded function its offset in its section, which may be a live address too. */
static bool is_live_function(const struct unit *unit, uint64_t start, uint64_t end)
{
	if (is_discarded_address(start))
		return false;
	if (start >= unit->lines.discarded_end)
		return true;
	const struct symbol *symbol = symbol_table_find(unit->set->symbols, start);
	if (symbol)
		return symbol->start == start && symbol->end == end;
	return line_table_find_entry(&unit->lines, start);
}

/* @return The link to the new scope, or 0 if the entry has no code. */
static size_t add_scope(struct unit *unit, Dwarf_Die *die, size_t caller)
{
	struct scope scope = { .die = *die, .caller = caller };
	Dwarf_Addr base, start, end;
	for (ptrdiff_t next = 0;
	     (next = packaged_unit_ranges(&unit->packaged, die, next, &base, &start, &end)) > 0;) {
		if (caller ? is_discarded_address(start) : !is_live_function(unit, start, end))
			continue;
		ranges_add(&unit->scope_by_address, start, end, unit->scopes.count + 1);
		if (!scope.entry)
			scope.entry = start;
	}
	/* An inlined call without code of its own may still hold others. */
	if (!caller && !scope.entry)
		return 0;
	array_append(&unit->scopes, scope);
	return unit->scopes.count;
}

/* @return Whether functions can lie beneath the entry. */
static bool enter(struct unit *unit, Dwarf_Die *die, size_t *scope)
{
	switch (dwarf_tag(die)) {
	case DW_TAG_subprogram:
		*scope = add_scope(unit, die, 0);
		if (!dwarf_hasattr(die, DW_AT_declaration))
			array_append(&unit->containers, *die);
		return true;
	case DW_TAG_inlined_subroutine:
		if (*scope)
			*scope = add_scope(unit, die, *scope);
		return true;
	case DW_TAG_namespace:
	case DW_TAG_module:
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
		array_append(&unit->containers, *die);
		return true;
	case DW_TAG_lexical_block:
	case DW_TAG_try_block:
	case DW_TAG_catch_block:
		return true;
	case DW_TAG_base_type:
	case DW_TAG_formal_parameter:
		unit->has_types = true;
		return false;
	default:
		return false;
	}
}

/* @return The offset of the last entry seen. Offsets only rise, so damage cannot make it loop. */
static Dwarf_Off walk(struct unit *unit, Dwarf_Die *parent, size_t outer_scope, unsigned depth)
{
	Dwarf_Off last = dwarf_dieoffset(parent);
	Dwarf_Die die;
	if (depth == MAX_NESTING || dwarf_child(parent, &die))
		return last;
	do {
		Dwarf_Off offset = dwarf_dieoffset(&die);
		if (offset <= last)
			break;
		size_t scope = outer_scope, container = unit->containers.count;
		bool may_hold_functions = enter(unit, &die, &scope);
		bool is_container = unit->containers.count > container;
		last = may_hold_functions ? walk(unit, &die, scope, depth + 1) : offset;
		if (is_container)
			ranges_add(&unit->container_by_offset, offset + 1, last + 1, container);
	} while (!dwarf_siblingof(&die, &die));
	return last;
}

/* Removes "." and resolves ".." in place, so that one file has one name. */
static void simplify_path(char *path)
{
	char *end = *path == '/' ? path + 1 : path;
	const char *floor = end; /* What lies before it cannot be removed. */
	for (const char *part = end; *part;) {
		size_t length = strcspn(part, "/"), step = part[length] ? length + 1 : length;
		bool is_parent = length == 2 && starts_with(part, "..");
		if (is_parent && end > floor) {
			for (end--; end > floor && end[-1] != '/';)
				end--;
		} else if (length > 1 || (length == 1 && *part != '.')) {
			end = (char *)memmove(end, part, step) + step;
			floor = is_parent ? end : floor;
		}
		part += step;
	}
	*end = '\0';
}

/* Completes a name with its build folder, if any. Stays relative only where that is, as in Debian.
 */
static char *source_path(const char *folder, const char *name)
{
	bool is_complete = *name == '/' || !folder || !*folder ||
			   (starts_with(name, folder) && name[strlen(folder)] == '/');
	char *path = is_complete ? xstrdup(name) : xasprintf("%s/%s", folder, name);
	/* Past a symbolic link, ".." leads elsewhere than the text suggests. */
	char *real_path = *path == '/' && strstr(path, "/../") ? realpath(path, NULL) : NULL;
	if (real_path) {
		free(path);
		return real_path;
	}
	simplify_path(path);
	return path;
}

static const char *full_path(struct unit *unit, const char *name)
{
	const char *path = hash_map_get_pointer(&unit->paths, (uintptr_t)name, 0);
	if (name && !path) {
		path = name_adopt(unit->set->names, source_path(unit->folder, name));
		hash_map_put(&unit->paths, (uintptr_t)name, 0, (uintptr_t)path);
	}
	return path;
}

static bool open_packaged(struct unit *unit)
{
	const struct unit_set *set = unit->set;
	if (packaged_unit_open(&unit->packaged, &set->package, set->file, &unit->root))
		return true;
	const char *name = die_string(&unit->root, DW_AT_dwo_name);
	if (!name)
		name = die_string(&unit->root, DW_AT_GNU_dwo_name);
	if (!name || !package_open(&unit->own_package, full_path(unit, name)))
		return false;
	return packaged_unit_open(&unit->packaged, &unit->own_package, set->file, &unit->root);
}

static Dwarf_Die find_tree(struct unit *unit)
{
	Dwarf_Die split;
	uint8_t type;
	if (dwarf_cu_info(unit->root.cu, NULL, &type, NULL, &split, NULL, NULL, NULL) ||
	    type != DW_UT_skeleton)
		return unit->root;
	if (split.addr)
		return split;
	return open_packaged(unit) ? unit->packaged.root : unit->root;
}

static void read_unit(struct unit *unit)
{
	Dwarf_Attribute attribute;
	Dwarf_Word offset;
	unit->folder = die_string(&unit->root, DW_AT_comp_dir);
	bool has_code = dwarf_hasattr(&unit->root, DW_AT_low_pc) ||
			dwarf_hasattr(&unit->root, DW_AT_ranges);
	if (has_code &&
	    !dwarf_formudata(dwarf_attr(&unit->root, DW_AT_stmt_list, &attribute), &offset))
		line_table_read(&unit->lines, cursor_from(unit->set->line_programs, offset));
	unit->tree = find_tree(unit);
	walk(unit, &unit->tree, 0, 0);
	ranges_sort(&unit->scope_by_address);
	ranges_sort(&unit->container_by_offset);
}

struct unit *unit_of(struct unit_set *set, Dwarf_Die *die)
{
	struct unit *unit = hash_map_get_pointer(&set->by_cu, (uintptr_t)die->cu, 0);
	Dwarf_Die root;
	if (unit || !dwarf_diecu(die, &root, NULL, NULL))
		return unit;
	unit = xcalloc(1, sizeof(*unit));
	unit->set = set;
	unit->root = root;
	read_unit(unit);
	array_append(&set->units, unit);
	hash_map_put(&set->by_cu, (uintptr_t)root.cu, 0, (uintptr_t)unit);
	hash_map_put(&set->by_cu, (uintptr_t)unit->tree.cu, 0, (uintptr_t)unit);
	return unit;
}

static void destroy_unit(struct unit *unit)
{
	packaged_unit_close(&unit->packaged);
	elf_file_close(&unit->own_package);
	line_table_free(&unit->lines);
	array_free(&unit->scopes);
	array_free(&unit->containers);
	array_free(&unit->scope_by_address);
	array_free(&unit->container_by_offset);
	hash_map_free(&unit->paths);
	hash_map_free(&unit->index.entries);
	hash_map_free(&unit->index.first_files);
	hash_map_free(&unit->index.first_lines);
	hash_map_free(&unit->index.definition_by_line);
	array_free(&unit->index.definitions);
	free(unit);
}

void unit_set_free(struct unit_set *set)
{
	array_for_each (unit, &set->units)
		destroy_unit(*unit);
	array_free(&set->units);
	hash_map_free(&set->by_cu);
	hash_map_for_each (function, &set->functions)
		free(hash_map_entry_pointer(function));
	hash_map_free(&set->functions);
	elf_file_close(&set->package);
}

struct scope *unit_find_scope(const struct unit *unit, uint64_t address)
{
	const struct range *range = ranges_find(&unit->scope_by_address, address);
	return range ? &unit->scopes.items[range->value - 1] : NULL;
}

struct scope *unit_caller(const struct unit *unit, const struct scope *scope)
{
	return scope->caller ? &unit->scopes.items[scope->caller - 1] : NULL;
}

struct scope *unit_outermost(const struct unit *unit, struct scope *scope)
{
	while (scope->caller)
		scope = unit_caller(unit, scope);
	return scope;
}

bool unit_find_parent(struct unit_set *set, Dwarf_Die *die, Dwarf_Die *parent_ret)
{
	const struct unit *unit = unit_of(set, die);
	const struct range *home =
		unit ? ranges_find(&unit->container_by_offset, dwarf_dieoffset(die)) : NULL;
	if (home)
		*parent_ret = unit->containers.items[home->value];
	return home;
}

static const char *file_at(struct unit *unit, Dwarf_Die *owner, uint64_t index)
{
	Dwarf_Files *files;
	if (dwarf_getsrcfiles(owner, &files, NULL))
		return NULL;
	return full_path(unit, dwarf_filesrc(files, index, NULL, NULL));
}

/* Unlike dwarf_decl_file(), this knows that DWARF 5 counts files from 0. */
const char *source_file_of_die(struct unit_set *set, Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word index;
	Dwarf_Die owner;
	Dwarf_Half version;
	if (dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &index) ||
	    !dwarf_cu_die(attribute.cu, &owner, &version, NULL, NULL, NULL, NULL, NULL) ||
	    (!index && version < 5))
		return NULL;
	struct unit *unit = unit_of(set, &owner);
	if (!unit)
		return NULL;
	/* A split unit numbers files as its skeleton does. dwz may leave a unit no folder. */
	struct unit *user = unit->folder ? unit : unit_of(set, die);
	return file_at(user ? user : unit, &unit->root, index);
}

const char *source_file_of_row(struct unit *unit, const struct line_row *row)
{
	return row ? file_at(unit, &unit->root, row->file) : NULL;
}
