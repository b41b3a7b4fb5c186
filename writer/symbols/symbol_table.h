/* Function symbols by address, from any number of sources. */
#pragma once

#include "base/string_set.h"
#include "writer/symbols/elf_file.h"
#include "writer/symbols/ranges.h"

struct symbol {
	uint64_t start, end;
	const char *name; /**< Belongs to its source. */
	const char *file; /**< Of a local symbol, without its folder; or NULL. */
	bool is_local;
	bool is_sized; /**< Otherwise it ends at the next symbol at the latest. */
	/* For the caller to fill in; NULL at first. */
	const char *linkage_name, *function;
};

/** All zeros is the empty table. */
struct symbol_table {
	ARRAY(struct symbol) symbols;
	range_index ranges;
	/** The functions' names that several files use. Found at the first need. */
	struct string_set shared_names;
	bool has_shared_names;
};

/** Adds .symtab and .dynsym. @return Whether there was a .symtab. */
bool symbol_table_add_elf(struct symbol_table *table, const struct elf_file *file);
/** Adds the code in a file like /proc/kallsyms, unless its addresses are hidden. */
void symbol_table_add_kallsyms(struct symbol_table *table, const char *path,
			       struct string_set *names);
/** Follows the last addition. Of several names for one address, the most public one stays. */
void symbol_table_sort(struct symbol_table *table);
struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address);
/** @return The symbol's file if a function of that name is in another one too; otherwise NULL. */
const char *symbol_table_distinguishing_file(struct symbol_table *table,
					     const struct symbol *symbol);
void symbol_table_free(struct symbol_table *table);

/** The variable that holds an address, as its author named it. @return Allocated; empty if none. */
char *symbol_name_of_variable(const struct elf_file *file, uint64_t address);
/** @return 0 unless the file exports a function of that name. */
uint64_t symbol_address_of_export(const struct elf_file *file, const char *name);
