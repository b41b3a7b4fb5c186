/* How to get from a frame to its caller's, at one address. */
#pragma once

#include "writer/symbols/cfi_table.h"
#include "writer/unwind/arch.h"

enum rule_kind {
	RULE_FRAME_POINTER, /**< Nothing is known, so the chain of frame pointers is tried. */
	RULE_COMPACT,	    /**< The CFA is a register plus an offset, and all is saved near it. */
	RULE_GENERAL,	    /**< Any other rule from a table. libunwind applies it. */
	RULE_ONE_WORD,	    /**< The frame is one word, which may be the caller's frame pointer. */
	RULE_SIGNAL_FRAME,  /**< The kernel has saved all registers at SIGNAL_REGISTERS_AT. */
	RULE_OUTERMOST,
	RULE_DEAD_END, /**< The code has changed stacks, and its caller is on the other one. */
};

enum rule_flags {
	RULE_SIGNAL = 1,      /**< The next frame was interrupted: it made no call. */
	RULE_TRAMPOLINE = 2,  /**< Returned to without having called. */
	RULE_AFTER_CLONE = 4, /**< Outermost in the new thread, where the result is 0. */
};

struct rule {
	uint8_t kind, flags;
	uint8_t cfa_register;
	uint8_t saved_mask; /**< Which of saved_at are valid. */
	int32_t cfa_offset;
	union {
		/** From the CFA. A return_at of 0 stands for the link register. */
		struct {
			frame_offset return_at, saved_at[PRESERVED_COUNT];
		};
		struct cfi_rule *general; /**< Allocated. */
	};
};

/** For a frame that ends @p size bytes above the stack pointer, with the return address. */
static inline struct rule rule_of_frame_size(int32_t size)
{
	return (struct rule){ .kind = RULE_COMPACT,
			      .cfa_register = REGISTER_SP,
			      .cfa_offset = size,
			      .return_at = -WORD_SIZE };
}

/* cfi.c */
/** The position of a walk up one stack. */
struct unwind_state {
	uint64_t registers[REGISTER_COUNT];
	uint64_t return_slot; /**< Where the last step found the program counter, or 0. */
	/** The last step went by the frame pointer, which on Arm does not tell where a frame ends.
	 */
	bool sp_is_too_low;
	struct stack_memory stack;
};
/** @return false if @p table, which must outlive the rule, has no valid one for the address. */
bool cfi_find_rule(const struct cfi_table *table, uint64_t address, struct rule *rule_ret);
/** Applies a RULE_GENERAL. */
bool cfi_step(const struct rule *rule, struct unwind_state *state);

/* go.c */
/** Go's .gopclntab, which libunwind cannot read. A stripped Go program has no other table. */
struct go_table {
	struct cursor contents;
	uint64_t text_address; /**< Used where the table's own is left to a relocation. */
};
/** The table is empty unless the file has one, and points into the file. */
struct go_table go_table_read(const struct elf_file *file);
bool go_find_rule(const struct go_table *table, uint64_t address, struct rule *rule_ret);
