/* Rules from .gopclntab, which libunwind cannot read. A stripped Go program has no other table. */
#pragma once

#include "writer/symbols/elf_file.h"
#include "writer/unwind/rule.h"

struct go_table {
	struct cursor contents;
	uint64_t text_address; /**< Used where the table's own is left to a relocation. */
};

/** The table is empty unless the file has one, and points into the file. */
struct go_table go_table_read(const struct elf_file *file);
bool go_find_rule(const struct go_table *table, uint64_t address, struct rule *rule_ret);
