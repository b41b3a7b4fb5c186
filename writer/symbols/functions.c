#include "writer/symbols/functions.h"

#include <dwarf.h>

#include "base/strings.h"
#include "writer/symbols/names.h"
#include "writer/symbols/signatures.h"

#define MAX_QUALIFIERS 32
#define CALL_OPERATOR "operator()"

enum language {
	LANGUAGE_OTHER,
	LANGUAGE_CXX,
	LANGUAGE_FORTRAN,
};

struct known_function {
	struct function function;
	const char *plain_name; /**< Without the number that tells equal names apart. */
	bool needs_number;	/**< The name is no linkage name, and may be another's too. */
};

static uintptr_t identity(const Dwarf_Die *die)
{
	return (uintptr_t)die_declaration(*die).addr;
}

/** Finds the entry that has the function's line: for gcc's lambdas, that is their class. */
static Dwarf_Die line_owner_of(struct unit_set *units, Dwarf_Die *die)
{
	if (die_number(die, DW_AT_decl_line))
		return *die;
	Dwarf_Die declaration = die_declaration(*die), parent;
	bool is_member = unit_find_parent(units, &declaration, &parent) &&
			 (dwarf_tag(&parent) == DW_TAG_structure_type ||
			  dwarf_tag(&parent) == DW_TAG_class_type);
	return is_member ? parent : *die;
}

/** @return Where an instance that is not inlined starts, or 0. */
static uint64_t entry_of(struct unit *unit, Dwarf_Die *die)
{
	if (!unit->index.has_entries) {
		unit->index.has_entries = true;
		array_for_each (scope, &unit->scopes)
			if (!scope->caller)
				hash_map_put(&unit->index.entries, identity(&scope->die), 0,
					     scope->entry);
	}
	return hash_map_get(&unit->index.entries, identity(die), 0);
}

/* Lines of two files cannot be compared, so the first file stays. */
static void offer_line(struct unit *unit, const struct scope *scope, const char *file,
		       uint32_t line)
{
	if (!scope || !file || !line)
		return;
	uintptr_t function = identity(&scope->die);
	uint64_t known = hash_map_get(&unit->index.first_lines, function, (uintptr_t)file);
	if (!known || line < known)
		hash_map_put(&unit->index.first_lines, function, (uintptr_t)file, line);
	if (!hash_map_get(&unit->index.first_files, function, 0))
		hash_map_put(&unit->index.first_files, function, 0, (uintptr_t)file);
}

static void index_first_lines(struct unit *unit)
{
	unit->index.has_first_lines = true;
	array_for_each (row, &unit->lines.rows) {
		struct scope *scope = unit_find_scope(unit, row->start);
		/* clang may count a prologue to the first inlined call. */
		if (scope && row->start < row->end &&
		    row->start != unit_outermost(unit, scope)->entry)
			offer_line(unit, scope, source_file_of_row(unit, row), row->line);
	}
	array_for_each (scope, &unit->scopes)
		offer_line(unit, unit_caller(unit, scope),
			   source_file_of_die(unit->set, &scope->die, DW_AT_call_file),
			   die_number(&scope->die, DW_AT_call_line));
}

/** For -g1, which may not say where a function is defined: the first line that has its code. */
static uint32_t first_line_of(struct unit *unit, Dwarf_Die *die, const char **file_ret)
{
	const struct line_row *row = line_table_find_entry(&unit->lines, entry_of(unit, die));
	if (row) {
		*file_ret = source_file_of_row(unit, row);
		return row->line;
	}
	if (!unit->index.has_first_lines)
		index_first_lines(unit);
	const char *file = hash_map_get_pointer(&unit->index.first_files, identity(die), 0);
	if (file)
		*file_ret = file;
	return (uint32_t)hash_map_get(&unit->index.first_lines, identity(die), (uintptr_t)file);
}

/* A collision only costs a comparison. */
static uint64_t name_and_line(struct unit *unit, Dwarf_Die *die)
{
	const char *name = die_string(die, DW_AT_name);
	Dwarf_Die owner = line_owner_of(unit->set, die);
	return hash_text(name ? name : "") + die_number(&owner, DW_AT_decl_line);
}

static void index_definitions(struct unit *unit)
{
	unit->index.has_definitions = true;
	struct hash_map seen = { 0 };
	array_for_each (die, &unit->containers) {
		if (dwarf_tag(die) != DW_TAG_subprogram || hash_map_get(&seen, identity(die), 0))
			continue;
		hash_map_put(&seen, identity(die), 0, true);
		uint64_t key = name_and_line(unit, die);
		size_t next = hash_map_get(&unit->index.definition_by_line, key, 0);
		array_append(&unit->index.definitions,
			     (struct definition){ .die = *die, .next = next });
		hash_map_put(&unit->index.definition_by_line, key, 0,
			     unit->index.definitions.count);
	}
	hash_map_free(&seen);
}

/* After LTO a function is declared in another unit than that of its code. */
static struct unit *declaring_unit(struct unit *unit, Dwarf_Die *die)
{
	Dwarf_Die declaration = die_declaration(*die);
	struct unit *home = unit_of(unit->set, &declaration);
	return home && dwarf_hasattr(&home->tree, DW_AT_language) ? home : unit;
}

static enum language language_of(struct unit *unit)
{
	/* Those of DWARF 6 are in use already, and older headers lack them. */
	enum {
		CXX_17 = 0x2a,
		CXX_20 = 0x2b,
		FORTRAN_18 = 0x2d
	};
	switch (die_number(&unit->tree, DW_AT_language)) {
	case DW_LANG_C_plus_plus:
	case DW_LANG_C_plus_plus_03:
	case DW_LANG_C_plus_plus_11:
	case DW_LANG_C_plus_plus_14:
	case CXX_17:
	case CXX_20:
		return LANGUAGE_CXX;
	case DW_LANG_Fortran77:
	case DW_LANG_Fortran90:
	case DW_LANG_Fortran95:
	case DW_LANG_Fortran03:
	case DW_LANG_Fortran08:
	case FORTRAN_18:
		return LANGUAGE_FORTRAN;
	default:
		return LANGUAGE_OTHER;
	}
}

static bool is_call_operator(Dwarf_Die *die)
{
	const char *name = die_string(die, DW_AT_name);
	return name && starts_with(name, CALL_OPERATOR);
}

static bool is_closure(Dwarf_Die *type)
{
	Dwarf_Die member;
	if (dwarf_diename(type) || dwarf_child(type, &member))
		return false;
	do {
		if (is_call_operator(&member))
			return true;
	} while (die_to_sibling(&member));
	return false;
}

static const char *own_name(Dwarf_Die *die)
{
	const char *name = die_string(die, DW_AT_name);
	if (name)
		return name;
	if (dwarf_tag(die) == DW_TAG_namespace)
		return "(anonymous namespace)";
	return is_closure(die) ? LAMBDA_NAME : "{unnamed type}";
}

static bool is_outlined(Dwarf_Die *die)
{
	const char *name = die_string(die, DW_AT_name);
	return name && name_outlined_mark(name);
}

static bool find_parent(struct unit_set *units, Dwarf_Die die, Dwarf_Die *parent_ret)
{
	for (unsigned depth = 0; depth < MAX_NESTING; depth++) {
		Dwarf_Die declaration = die_declaration(die);
		if (!unit_find_parent(units, &declaration, &die))
			break;
		*parent_ret = die;
		if (!is_outlined(&die))
			return true;
	}
	return false;
}

static struct known_function *describe(struct unit *unit, Dwarf_Die *die, unsigned depth);

/* The name with all that encloses it, such as "f(int)::Local". */
static char *qualified_name(struct unit *unit, Dwarf_Die *die, unsigned depth)
{
	Dwarf_Die parent;
	if (depth > MAX_QUALIFIERS || !find_parent(unit->set, *die, &parent))
		return xstrdup(own_name(die));
	if (dwarf_tag(&parent) != DW_TAG_subprogram) {
		AUTO_FREE char *prefix = qualified_name(unit, &parent, depth + 1);
		return xasprintf("%s::%s", prefix, own_name(die));
	}
	const char *host = describe(unit, &parent, depth + 1)->plain_name;
	if (!host)
		return xstrdup(own_name(die));
	return xasprintf("%s::%s", name_without_return_type(host), own_name(die));
}

/* gcc gives no linkage name to functions that are private to their unit, nor clang with -g1. */
static const char *symbol_of(struct unit *unit, Dwarf_Die *die)
{
	uint64_t entry = entry_of(unit, die);
	const struct symbol *symbol = symbol_table_find(unit->set->symbols, entry);
	if (!entry || !symbol || symbol->start != entry)
		return NULL;
	/* Identical code may have been folded into that of another function. */
	const char *name = own_name(die);
	AUTO_FREE char *stem = xmemdup(name, strcspn(name, "< "));
	AUTO_FREE char *readable = name_demangle(symbol->name);
	return strstr(readable, stem) || strcmp(readable, symbol->name) == 0 ? symbol->name : NULL;
}

static char *cxx_name(struct unit *unit, Dwarf_Die *die, unsigned depth)
{
	Dwarf_Die declaration = die_declaration(*die), parent;
	char *name = qualified_name(unit, die, depth);
	bool has_parent = find_parent(unit->set, *die, &parent);
	bool is_extern_c = !has_parent && dwarf_hasattr_integrate(die, DW_AT_external);
	bool is_lambda = has_parent && is_call_operator(die) && is_closure(&parent);
	if (is_extern_c || is_lambda || !declaring_unit(unit, die)->has_types)
		return name;
	signature_parts signature = { 0 };
	signature_read(&signature, &declaration);
	array_for_each (part, &signature) {
		AUTO_FREE char *type =
			part->text ? NULL : qualified_name(unit, &part->type, depth + 1);
		AUTO_FREE char *start = name;
		name = xasprintf("%s%s", start, type ? type : part->text);
	}
	array_free(&signature);
	return name;
}

static void name_by_linkage(struct string_set *names, struct known_function *known,
			    const char *linkage, bool has_line)
{
	known->function.linkage_name = name_adopt(names, name_fold(linkage));
	AUTO_FREE char *readable = name_demangle(known->function.linkage_name);
	/* Compilers number lambdas each in their own way. The line tells them apart as well. */
	char *name = has_line ? name_with_plain_lambdas(readable) : xstrdup(readable);
	known->needs_number = strcmp(name, readable) != 0;
	known->plain_name = name_adopt(names, name);
}

static void find_name(struct unit *unit, Dwarf_Die *die, struct known_function *known,
		      unsigned depth)
{
	struct string_set *names = unit->set->names;
	enum language language = language_of(declaring_unit(unit, die));
	const char *name = die_string(die, DW_AT_name);
	const char *linkage = die_string(die, DW_AT_linkage_name);
	if (!linkage)
		linkage = die_string(die, DW_AT_MIPS_linkage_name);
	if (!linkage && name && language == LANGUAGE_CXX)
		linkage = symbol_of(unit, die);
	known->function.is_named = language != LANGUAGE_OTHER && (name || linkage);
	if (linkage && (!name || language == LANGUAGE_CXX || name_is_mangled(linkage))) {
		name_by_linkage(names, known, linkage, known->function.line);
		return;
	}
	if (!name)
		return;
	if (language == LANGUAGE_OTHER || is_outlined(die))
		known->plain_name = name_adopt(names, name_fold(name));
	else if (language == LANGUAGE_CXX)
		known->plain_name = name_adopt(names, cxx_name(unit, die, depth));
	else
		known->plain_name = name_adopt(names, qualified_name(unit, die, depth));
	known->needs_number = language == LANGUAGE_CXX && known->function.line;
	bool has_own_symbol = linkage && language == LANGUAGE_FORTRAN;
	known->function.linkage_name =
		has_own_symbol ? name_keep(names, linkage) : known->plain_name;
}

static struct known_function *describe(struct unit *unit, Dwarf_Die *die, unsigned depth)
{
	struct known_function *known =
		hash_map_get_pointer(&unit->set->functions, identity(die), 0);
	if (known)
		return known;
	known = xcalloc(1, sizeof(*known));
	hash_map_put(&unit->set->functions, identity(die), 0, (uintptr_t)known);
	struct function *function = &known->function;
	Dwarf_Die line_owner = line_owner_of(unit->set, die);
	function->file = source_file_of_die(unit->set, &line_owner, DW_AT_decl_file);
	function->line = die_number(&line_owner, DW_AT_decl_line);
	find_name(unit, die, known, depth);
	if (!function->line)
		function->line = first_line_of(unit, die, &function->file);
	return known;
}

static bool comes_before(struct unit_set *units, Dwarf_Die *left, Dwarf_Die *right)
{
	Dwarf_Die a = line_owner_of(units, left), b = line_owner_of(units, right);
	if (die_number(&a, DW_AT_decl_column) != die_number(&b, DW_AT_decl_column))
		return die_number(&a, DW_AT_decl_column) < die_number(&b, DW_AT_decl_column);
	a = die_declaration(*left);
	b = die_declaration(*right);
	return dwarf_dieoffset(&a) < dwarf_dieoffset(&b);
}

/* Lambdas on one line, and the templates instantiated with them, differ in nothing else. */
static unsigned count_earlier_of_same_name(struct unit *unit, Dwarf_Die *die,
					   const struct known_function *known)
{
	struct unit *home = declaring_unit(unit, die);
	if (!home->index.has_definitions)
		index_definitions(home);
	unsigned count = 0;
	size_t link = hash_map_get(&home->index.definition_by_line, name_and_line(home, die), 0);
	while (link) {
		struct definition *definition = &home->index.definitions.items[link - 1];
		const struct known_function *other = describe(unit, &definition->die, 0);
		if (other->plain_name == known->plain_name &&
		    other->function.file == known->function.file &&
		    comes_before(unit->set, &definition->die, die))
			count++;
		link = definition->next;
	}
	return count;
}

const struct function *function_of(struct unit *unit, Dwarf_Die *die)
{
	struct known_function *known = describe(unit, die, 0);
	struct function *function = &known->function;
	if (function->name)
		return function;
	unsigned earlier = known->needs_number ? count_earlier_of_same_name(unit, die, known) : 0;
	function->name = known->plain_name;
	if (earlier)
		function->name = name_adopt(unit->set->names,
					    xasprintf("%s #%u", known->plain_name, earlier + 1));
	return function;
}

const struct function *function_holding(struct unit *unit, Dwarf_Die *body)
{
	Dwarf_Die parent;
	if (!find_parent(unit->set, *body, &parent) || dwarf_tag(&parent) != DW_TAG_subprogram)
		return NULL;
	const struct function *holder = function_of(unit, &parent);
	return holder->name ? holder : NULL;
}

const struct function *function_before(struct unit *unit, const struct function *stem,
				       uint32_t line)
{
	const struct function *last = NULL;
	array_for_each (die, &unit->containers) {
		const char *name = die_string(die, DW_AT_name);
		if (dwarf_tag(die) != DW_TAG_subprogram || !name || !strstr(stem->name, name))
			continue;
		const struct function *function = function_of(unit, die);
		if (function->name && function->file == stem->file && function->line <= line &&
		    (!last || function->line > last->line))
			last = function;
	}
	return last;
}
