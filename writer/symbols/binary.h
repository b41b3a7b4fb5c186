/* The insides of a binary, for frames.c. Each table is read when an address first needs it. */
#pragma once

#include "writer/symbols/cfi_table.h"
#include "writer/symbols/debug_info.h"
#include "writer/symbols/machine_code.h"

struct binary {
	struct binary_description description; /**< Owns what it points to. */
	bool source_lines, is_kernel;
	enum binary_state state;
	struct string_set names;

	bool has_symbols, has_eh_frame, has_plt, has_debug_info, has_references;
	struct elf_file file, debug_file, mini_debug_file, eh_frame_file;
	const char *debug_path; /**< Of the separate file with its DWARF, or NULL. */
	bool has_own_dwarf;
	struct symbol_table symbols, plt;
	range_index plt_sections;
	struct cfi_table eh_frame;
	struct debug_info debug_info;
	reference_list references;

	ARRAY(struct function) holders;
	struct hash_map holder_by_body;
};

/** Must precede the others. */
void binary_read_symbols(struct binary *binary);
/** These return NULL where there is none. */
struct symbol *binary_find_symbol(struct binary *binary, uint64_t address);
struct symbol *binary_find_plt_entry(struct binary *binary, uint64_t address);
struct unit *binary_find_unit(struct binary *binary, uint64_t address);
/** @return The start of the function according to .eh_frame, or 0. */
uint64_t binary_find_function(struct binary *binary, uint64_t address);
const reference_list *binary_references(struct binary *binary);
