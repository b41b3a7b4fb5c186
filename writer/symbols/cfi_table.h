/*
 * A binary's call frame information (CFI), as libunwind's remote interface reads it. Addresses are
 * those of the file, so one table serves every process.
 */
#pragma once

#include <libunwind.h>

#include "writer/symbols/elf_file.h"

/** All zeros is the empty table. It points into its file, which may be detached. */
struct cfi_table {
	struct cursor entries; /**< CIEs and FDEs, in the format of .eh_frame. */
	uint64_t entries_address;
	struct cursor index; /**< The FDEs by address, in the format of .eh_frame_hdr. */
	uint64_t index_base;
	void *own_entries, *own_index;
};

void cfi_table_read_eh_frame(struct cfi_table *table, const struct elf_file *file);
void cfi_table_read_debug_frame(struct cfi_table *table, const struct elf_file *file);
/** For a table of Arm's: see cfi_signing.h. */
void cfi_table_drop_signing(struct cfi_table *table);
void cfi_table_free(struct cfi_table *table);
/** @return The start of the function that holds @p address, or 0. */
uint64_t cfi_table_find_function(const struct cfi_table *table, uint64_t address);

/** A copy of a part of a thread's stack. */
struct stack_memory {
	struct cursor contents;
	uint64_t start;
	uint64_t missed; /**< The last address that could not be read. */
};

static inline bool stack_memory_read(struct stack_memory *stack, uint64_t address,
				     uint64_t *word_ret)
{
	uint64_t position = address - stack->start, size = stack->contents.size;
	if (unlikely(position >= size || size - position < sizeof(*word_ret))) {
		stack->missed = address;
		return false;
	}
	memcpy(word_ret, stack->contents.bytes + position, sizeof(*word_ret));
	return true;
}

/** All that libunwind gets to see. */
struct cfi_target {
	const struct cfi_table *table;
	const uint64_t *registers; /**< By DWARF number. */
	int register_count;
	struct stack_memory *stack; /**< May be NULL. */
	size_t read_count;
};

/** @p target must outlive the cursor. */
bool cfi_target_begin(struct cfi_target *target, unw_cursor_t *cursor_ret);
