/*
 * Where the code takes the address of an outlined body, or calls it. clang's debug information does
 * not say which function a body came from, and a template's instances share even their lines.
 */
#pragma once

#include "writer/symbols/symbol_table.h"

struct reference {
	uint64_t body, address;
};

/** In the order of their addresses. All zeros is none. */
struct references {
	ARRAY(struct reference) all;
};

/** Searches the x86-64 code in @p file for the outlined bodies among @p symbols. */
void references_find(struct references *references, const struct elf_file *file,
		     const struct symbol_table *symbols);
