/* How to get from a frame to its caller's, at one address. */
#pragma once

#include <elfutils/libdw.h>

#include "writer/unwind/arch.h"

enum rule_kind {
	RULE_FRAME_POINTER, /**< Nothing is known, so the chain of frame pointers is tried. */
	RULE_COMPACT,  /**< The return address lies right below the canonical frame address, CFA. */
	RULE_GENERAL,  /**< Needs DWARF expressions, or registers beyond the preserved ones. */
	RULE_ONE_WORD, /**< The frame is one word, which may be the caller's frame pointer. */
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
		int16_t saved_at[PRESERVED_COUNT]; /**< From the CFA. */
		Dwarf_Frame *general;		   /**< Allocated. */
	};
};

/** A walk up one stack. */
struct unwind_state {
	uint64_t registers[REGISTER_COUNT];
	uint64_t return_slot; /**< Where the last step found the program counter, or 0. */
	const uint8_t *bytes;
	uint64_t start, size;
	uint64_t missed; /**< The last address that could not be read. */
};

static inline bool state_read(struct unwind_state *cursor, uint64_t address, uint64_t *value_ret)
{
	uint64_t position = address - cursor->start;
	if (unlikely(position >= cursor->size || cursor->size - position < WORD_SIZE)) {
		cursor->missed = address;
		return false;
	}
	__builtin_memcpy(value_ret, cursor->bytes + position, WORD_SIZE);
	return true;
}

/** @return false if @p cfi, which may be NULL, does not cover the address. */
bool cfi_find_rule(Dwarf_CFI *cfi, uint64_t address, struct rule *rule_ret);
/** Applies a RULE_GENERAL. */
bool cfi_step(const struct rule *rule, struct unwind_state *cursor);

/** The function table of a Go program, which stripping leaves in place. */
struct go_table {
	const uint8_t *bytes;
	size_t size;
	uint64_t text_address; /**< Used where the table's own is left to a relocation. */
};

bool go_find_rule(const struct go_table *table, uint64_t address, struct rule *rule_ret);
