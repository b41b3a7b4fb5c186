/* The DWARF of one binary. Only the units that addresses fall into are read. */
#pragma once

#include "writer/symbols/functions.h"
#include "writer/symbols/symbols.h"

struct debug_info;

/**
 * @p file must outlive the result, and may be detached at once.
 *
 * @param path Of @p file, for finding those that it names.
 * @return NULL without DWARF.
 */
struct debug_info *debug_info_open(const struct elf_file *file, const char *path,
				   const struct binary_description *binary,
				   const struct symbol_table *symbols, struct string_set *names);
void debug_info_close(struct debug_info *info);
/** @return NULL if no unit holds the address. */
struct unit *debug_info_find_unit(struct debug_info *info, uint64_t address);
struct function_set *debug_info_functions(struct debug_info *info);
