/* From registers and a copied stack to a list of frames. Never reads the program's memory. */
#pragma once

#include "base/arch.h"
#include "writer/unwind/address_space.h"

/** A thread's state at one moment. */
struct stack_copy {
	/** One for each bit of PERF_USER_REGISTERS, lowest bit first, as perf gives them. */
	const uint64_t *registers;
	const void *bytes; /**< From the stack pointer upward. */
	size_t size;
};

enum unwind_end {
	UNWIND_WHOLE,	  /**< Reached the thread's entry point. */
	UNWIND_STACK_CUT, /**< A larger copy would have gone further. */
	UNWIND_FAILED,	  /**< No usable unwind rule, or too many frames. */
};

struct unwinder *unwinder_create(void);
void unwinder_destroy(struct unwinder *unwinder);

/** Builds a register set from the three values that suffice right after a call returns. */
void unwind_set_registers(uint64_t *registers, uint64_t pc, uint64_t sp, uint64_t fp);
#define UNWIND_MAX_REGISTERS 33

/** Writes the frames innermost first, at least one. @return How many. */
size_t unwind_stack(struct address_space *space, const struct stack_copy *stack,
		    struct frame *frames, size_t capacity, enum unwind_end *end_ret);

/**
 * The same for a blocked thread, of which the kernel tells only two registers.
 *
 * @param stack Its registers are not used.
 */
size_t unwind_blocked(struct address_space *space, uint64_t pc, uint64_t sp,
		      const struct stack_copy *stack, struct frame *frames, size_t capacity,
		      enum unwind_end *end_ret);

/**
 * The same for the addresses that the kernel has found by frame pointers, of which there must be
 * one. It is whole only if it ends in a thread's entry point.
 */
size_t unwind_chain(struct address_space *space, const uint64_t *addresses, size_t count,
		    struct frame *frames, enum unwind_end *end_ret);
