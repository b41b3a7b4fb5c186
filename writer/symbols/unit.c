#include "writer/symbols/unit.h"

#include <dwarf.h>

#include "writer/symbols/names.h"
#include "writer/symbols/ranges.h"

/* Deeper entries are ignored. */
#define MAX_NESTING 256
#define MAX_REFERENCES 8

/* A function with code, or an inlined call. Links are an index plus 1, or 0 for none. */
struct scope {
	Dwarf_Die die;
	size_t caller;
	bool is_described;
	/* Here, file and line are those of the call. */
	struct source_frame frame;
};

/* A namespace, class or Fortran module. */
struct container {
	Dwarf_Die die;
	size_t parent;
};

struct unit {
	Dwarf_Die root;
	Dwarf_CU *tree; /* Not the root's, with split DWARF. */
	const char *folder;
	struct string_set *names;
	ARRAY(struct scope) scopes;
	ARRAY(struct container) containers;
	struct ranges scope_by_address, container_by_offset;
	struct table paths;
};

struct position {
	size_t scope, container;
	unsigned depth;
};

/* @return The link to the new scope, or 0 if the entry has no code. */
static size_t add_scope(struct unit *unit, Dwarf_Die *die, size_t caller)
{
	size_t before = unit->scope_by_address.all.count;
	Dwarf_Addr base, start, end;
	for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
		if (start) /* The linker moves discarded code to 0. */
			ranges_add(&unit->scope_by_address, start, end, unit->scopes.count + 1);
	/* An inlined call without code of its own may still hold others. */
	if (!caller && before == unit->scope_by_address.all.count)
		return 0;
	array_append(&unit->scopes, (struct scope){ .die = *die, .caller = caller });
	return unit->scopes.count;
}

/* @return Whether functions can lie beneath the entry. */
static bool enter(struct unit *unit, Dwarf_Die *die, struct position *position)
{
	switch (dwarf_tag(die)) {
	case DW_TAG_subprogram:
		position->scope = add_scope(unit, die, 0);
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
		array_append(&unit->containers, (struct container){ *die, position->container });
		position->container = unit->containers.count;
		return true;
	case DW_TAG_lexical_block:
	case DW_TAG_try_block:
	case DW_TAG_catch_block:
		return true;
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

static const char *string_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static uint32_t number_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;
	return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value)
		       ? 0
		       : (uint32_t)value;
}

struct unit *unit_create(Dwarf_Die *root, struct string_set *names)
{
	struct unit *unit = xcalloc(1, sizeof(*unit));
	unit->root = *root;
	unit->folder = string_of(root, DW_AT_comp_dir);
	unit->names = names;
	Dwarf_Die split;
	uint8_t type;
	bool is_split = !dwarf_cu_info(root->cu, NULL, &type, NULL, &split, NULL, NULL, NULL) &&
			type == DW_UT_skeleton && split.addr;
	Dwarf_Die *tree = is_split ? &split : root;
	unit->tree = tree->cu;
	walk(unit, tree, (struct position){ 0 });
	ranges_sort(&unit->scope_by_address);
	ranges_sort(&unit->container_by_offset);
	return unit;
}

void unit_destroy(struct unit *unit)
{
	if (!unit)
		return;
	array_free(&unit->scopes);
	array_free(&unit->containers);
	ranges_free(&unit->scope_by_address);
	ranges_free(&unit->container_by_offset);
	table_free(&unit->paths);
	free(unit);
}

/* Removes "." and resolves ".." in place, so that one file has one name. */
static void simplify_path(char *path)
{
	char *start = path + (*path == '/'), *end = start, *floor = start;
	for (const char *part = start; *part;) {
		size_t length = strcspn(part, "/"), step = length + (part[length] == '/');
		bool is_parent = length == 2 && strncmp(part, "..", 2) == 0;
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

/* Stays relative only where the build folder is, as in Debian's packages. */
static const char *full_path(struct unit *unit, const char *name)
{
	if (!name)
		return NULL;
	const char *kept = table_get_pointer(&unit->paths, (uintptr_t)name, 0);
	if (kept)
		return kept;
	size_t length = unit->folder ? strlen(unit->folder) : 0;
	bool is_complete = *name == '/' || !length ||
			   (strncmp(name, unit->folder, length) == 0 && name[length] == '/');
	char *path = is_complete ? xstrdup(name) : xasprintf("%s/%s", unit->folder, name);
	/* Past a symbolic link, ".." leads elsewhere than the text suggests. */
	char *real_path = *path == '/' && strstr(path, "/../") ? realpath(path, NULL) : NULL;
	if (real_path) {
		free(path);
		path = real_path;
	}
	simplify_path(path);
	kept = name_adopt(unit->names, path);
	table_put(&unit->paths, (uintptr_t)name, 0, (uintptr_t)kept);
	return kept;
}

/* Unlike dwarf_decl_file(), this knows that DWARF 5 counts files from 0. */
static const char *file_of(struct unit *unit, Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word index;
	Dwarf_Die owner;
	Dwarf_Half version;
	Dwarf_Files *files;
	if (dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &index) ||
	    !dwarf_cu_die(attribute.cu, &owner, &version, NULL, NULL, NULL, NULL, NULL) ||
	    (!index && version < 5) || dwarf_getsrcfiles(&owner, &files, NULL))
		return NULL;
	return full_path(unit, dwarf_filesrc(files, index, NULL, NULL));
}

/* gcc gives no linkage name to functions that are private to their unit. */
static char *qualified_name(struct unit *unit, Dwarf_Die die, const char *name)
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
	const struct range *home = die.cu == unit->tree ? ranges_find(&unit->container_by_offset,
								      dwarf_dieoffset(&die))
							: NULL;
	char *text = name_fold(name);
	for (size_t link = home ? home->value : 0; link;) {
		struct container *container = &unit->containers.items[link - 1];
		const char *prefix = dwarf_diename(&container->die);
		if (!prefix)
			prefix = dwarf_tag(&container->die) == DW_TAG_namespace
					 ? "(anonymous namespace)"
					 : "{unnamed type}";
		AUTO_FREE char *inner = text;
		text = xasprintf("%s::%s", prefix, inner);
		link = container->parent;
	}
	return text;
}

static const struct source_frame *describe(struct unit *unit, struct scope *scope)
{
	struct source_frame *frame = &scope->frame;
	if (scope->is_described)
		return frame;
	scope->is_described = true;
	Dwarf_Die *die = &scope->die;
	const char *name = string_of(die, DW_AT_name);
	const char *linkage = string_of(die, DW_AT_linkage_name);
	if (!linkage)
		linkage = string_of(die, DW_AT_MIPS_linkage_name);
	if (linkage && (!name || name_is_mangled(linkage))) {
		frame->linkage_name = name_adopt(unit->names, name_fold(linkage));
		frame->function = name_adopt(unit->names, name_demangle(frame->linkage_name));
	} else if (name) {
		frame->function = name_adopt(unit->names, qualified_name(unit, *die, name));
		frame->linkage_name = frame->function;
	}
	frame->function_file = file_of(unit, die, DW_AT_decl_file);
	frame->function_line = number_of(die, DW_AT_decl_line);
	if (scope->caller) {
		frame->file = file_of(unit, die, DW_AT_call_file);
		frame->line = number_of(die, DW_AT_call_line);
	}
	return frame;
}

/* gcc splits a function and inlines the part again, as a call from its own first line. */
static bool is_rejoined_part(const struct source_frame *frame, const struct source_frame *caller)
{
	return frame->function == caller->function && frame->line == frame->function_line;
}

size_t unit_resolve(struct unit *unit, uint64_t address, struct source_frame *frames,
		    size_t capacity)
{
	const struct source_frame *chain[MAX_NESTING];
	size_t depth = 0;
	const struct range *range = ranges_find(&unit->scope_by_address, address);
	for (size_t link = range ? range->value : 0; link && depth < MAX_NESTING;
	     link = unit->scopes.items[link - 1].caller)
		chain[depth++] = describe(unit, &unit->scopes.items[link - 1]);

	size_t count = 1;
	frames[0] = depth ? *chain[--depth] : (struct source_frame){ 0 };
	while (depth) {
		const struct source_frame *inlined = chain[--depth];
		if (!inlined->function || is_rejoined_part(inlined, &frames[count - 1]))
			continue;
		frames[count - 1].file = inlined->file;
		frames[count - 1].line = inlined->line;
		if (count == capacity)
			return count;
		frames[count++] = *inlined;
	}

	Dwarf_Line *row = dwarf_getsrc_die(&unit->root, address);
	int line = 0;
	frames[count - 1].file = full_path(unit, dwarf_linesrc(row, NULL, NULL));
	frames[count - 1].line = dwarf_lineno(row, &line) ? 0 : (uint32_t)line;
	return count;
}
