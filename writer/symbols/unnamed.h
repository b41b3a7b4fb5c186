/* What can be known about code that has no symbol. */
#pragma once

#include "writer/symbols/symbol_table.h"

/** Adds the extent of each PLT section, and sorts. */
void read_plt_sections(struct ranges *ranges, const struct elf_file *file);
/** Adds each PLT entry under the name of its target, and sorts. */
void read_plt_entries(struct symbol_table *entries, const struct elf_file *file,
		      const struct symbol_table *symbols, struct string_set *names);
