#include "writer/symbols/unit.h"

#include <dwarf.h>

#include "writer/symbols/source_files.h"

#define MAX_REFERENCES 8

struct position {
	size_t scope, container;
	unsigned depth;
};

const char *die_string(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

uint32_t die_number(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;
	return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value)
		       ? 0
		       : (uint32_t)value;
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

static ptrdiff_t next_range(const struct unit *unit, Dwarf_Die *die, ptrdiff_t next,
			    Dwarf_Addr *base, Dwarf_Addr *start_ret, Dwarf_Addr *end_ret)
{
	if (unit->packaged.dwarf)
		return packaged_unit_ranges(&unit->packaged, die, next, base, start_ret, end_ret);
	return dwarf_ranges(die, next, base, start_ret, end_ret);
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
	for (ptrdiff_t next = 0; (next = next_range(unit, die, next, &base, &start, &end)) > 0;) {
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

static void add_container(struct unit *unit, Dwarf_Die *die, struct position *position)
{
	array_append(&unit->containers, (struct container){ *die, position->container });
	position->container = unit->containers.count;
}

/* @return Whether functions can lie beneath the entry. */
static bool enter(struct unit *unit, Dwarf_Die *die, struct position *position)
{
	switch (dwarf_tag(die)) {
	case DW_TAG_subprogram:
		position->scope = add_scope(unit, die, 0);
		if (!dwarf_hasattr(die, DW_AT_declaration))
			add_container(unit, die, position);
		return true;
	case DW_TAG_inlined_subroutine:
		if (position->scope)
			position->scope = add_scope(unit, die, position->scope);
		return true;
	case DW_TAG_namespace:
	case DW_TAG_module:
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
		add_container(unit, die, position);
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
// NOLINTNEXTLINE(misc-no-recursion): MAX_NESTING bounds it.
static Dwarf_Off walk(struct unit *unit, Dwarf_Die *parent, struct position outer)
{
	Dwarf_Off last = dwarf_dieoffset(parent);
	Dwarf_Die die;
	if (++outer.depth > MAX_NESTING || dwarf_child(parent, &die))
		return last;
	do {
		Dwarf_Off offset = dwarf_dieoffset(&die);
		if (offset <= last)
			break;
		struct position inner = outer;
		last = enter(unit, &die, &inner) ? walk(unit, &die, inner) : offset;
		if (inner.container != outer.container)
			ranges_add(&unit->container_by_offset, offset + 1, last + 1,
				   inner.container);
	} while (!dwarf_siblingof(&die, &die));
	return last;
}

static bool open_packaged(struct unit *unit)
{
	const struct unit_set *set = unit->set;
	if (packaged_unit_open(&unit->packaged, &set->package, set->file, &unit->root))
		return true;
	const char *name = die_string(&unit->root, DW_AT_dwo_name);
	if (!name)
		name = die_string(&unit->root, DW_AT_GNU_dwo_name);
	if (!name || !package_open(&unit->own_package, source_path(unit, name)))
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
	walk(unit, &unit->tree, (struct position){ 0 });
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
	package_close(&unit->own_package);
	line_table_free(&unit->lines);
	array_free(&unit->scopes);
	array_free(&unit->containers);
	ranges_free(&unit->scope_by_address);
	ranges_free(&unit->container_by_offset);
	hash_map_free(&unit->paths);
	free(unit);
}

void unit_set_free(struct unit_set *set)
{
	array_for_each (unit, &set->units)
		destroy_unit(*unit);
	array_free(&set->units);
	hash_map_free(&set->by_cu);
	package_close(&set->package);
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

struct scope *unit_outermost(const struct unit *unit, const struct scope *scope)
{
	size_t link = (size_t)(scope - unit->scopes.items) + 1;
	while (unit->scopes.items[link - 1].caller)
		link = unit->scopes.items[link - 1].caller;
	return &unit->scopes.items[link - 1];
}

bool unit_find_parent(struct unit_set *set, Dwarf_Die *die, Dwarf_Die *parent_ret)
{
	const struct unit *unit = unit_of(set, die);
	const struct range *home =
		unit ? ranges_find(&unit->container_by_offset, dwarf_dieoffset(die)) : NULL;
	if (home)
		*parent_ret = unit->containers.items[home->value - 1].die;
	return home;
}
