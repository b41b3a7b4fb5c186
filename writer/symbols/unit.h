/* The entries and lines of one compilation unit, indexed by address and by nesting. */
#pragma once

#include "writer/symbols/line_table.h"
#include "writer/symbols/package.h"
#include "writer/symbols/symbol_table.h"

/* Deeper entries are ignored. */
#define MAX_NESTING 256

/** What the units of one binary share. */
struct unit_set {
	const struct elf_file *file;
	const struct symbol_table *symbols;
	struct string_set *names;
	struct cursor line_programs;
	struct elf_file package;
	struct hash_map by_cu; /**< Both halves of a split unit lead to it. */
	ARRAY(struct unit *) units;
	struct hash_map functions; /**< By declaration. functions.c allocates them. */
};

/** A function with code, or an inlined call. Links are an index plus 1, or 0 for none. */
struct scope {
	Dwarf_Die die;
	size_t caller;
	uint64_t entry;
};

struct definition {
	Dwarf_Die die;
	size_t next; /**< The next of this name and line, as an index plus 1; or 0. */
};

/** What a unit's other entries and lines tell of a function. Each part is built at its first use.
 */
struct function_index {
	bool has_entries, has_first_lines, has_definitions;
	struct hash_map entries, first_files, first_lines, definition_by_line;
	ARRAY(struct definition) definitions;
};

struct unit {
	struct unit_set *set;
	Dwarf_Die root;
	Dwarf_Die tree; /**< Not the root, with split DWARF. */
	struct elf_file own_package;
	struct packaged_unit packaged;
	const char *folder;
	bool has_types; /**< -g1 describes neither types nor parameters. */
	struct line_table lines;
	ARRAY(struct scope) scopes;
	ARRAY(Dwarf_Die) containers; /**< Namespaces, classes, modules and defined functions. */
	range_index scope_by_address, container_by_offset;
	struct hash_map paths;
	struct function_index index;
};

/** The unit that holds @p die, which is read at the first call. NULL if it is damaged. */
struct unit *unit_of(struct unit_set *set, Dwarf_Die *die);
void unit_set_free(struct unit_set *set);

/** @return The innermost scope, or NULL. */
struct scope *unit_find_scope(const struct unit *unit, uint64_t address);
struct scope *unit_caller(const struct unit *unit, const struct scope *scope);
struct scope *unit_outermost(const struct unit *unit, struct scope *scope);
/** The container that @p die lies in. @return false at the top level. */
bool unit_find_parent(struct unit_set *set, Dwarf_Die *die, Dwarf_Die *parent_ret);

/** The file that an attribute of @p die names. Its origin may lie in another unit. May be NULL. */
const char *source_file_of_die(struct unit_set *set, Dwarf_Die *die, unsigned name);
const char *source_file_of_row(struct unit *unit, const struct line_row *row);

/** These follow an entry's origin and specification. @return NULL or 0 without the attribute. */
const char *die_string(Dwarf_Die *die, unsigned name);
uint32_t die_number(Dwarf_Die *die, unsigned name);
/** Moves on to the next sibling. Even in a damaged unit, it never moves back. */
bool die_to_sibling(Dwarf_Die *die);
/** The entry that all instances and declarations of a function or type lead to. */
Dwarf_Die die_declaration(Dwarf_Die die);
