/* What can only be learnt from a binary's machine code. */
#pragma once

#include "writer/symbols/symbol_table.h"

/** Adds the extent of each PLT section, and sorts. */
void read_plt_sections(range_index *ranges, const struct elf_file *file);
/** Adds each PLT entry under the name of its target, and sorts. */
void read_plt_entries(struct symbol_table *entries, const struct elf_file *file,
		      const struct symbol_table *symbols, struct string_set *names);

/**
 * @param offset In the file, of an instruction of @p size bytes.
 *
 * @return The address that it calls or jumps to directly, or 0.
 */
uint64_t address_called_at(const struct elf_file *file, uint64_t offset, size_t size);
/** @return The function that the PLT's entry at @p address leads to, allocated; or NULL. */
char *import_at(const struct elf_file *file, uint64_t address);

/**
 * Where the code takes the address of an outlined body, or calls it. clang's debug information does
 * not say which function a body came from, and a template's instances share even their lines.
 */
struct reference {
	uint64_t body, address;
};
typedef ARRAY(struct reference) reference_list;

/** Appends those to the outlined bodies among @p symbols, in the order of their addresses. */
void find_references(reference_list *references, const struct elf_file *file,
		     const struct symbol_table *symbols);
