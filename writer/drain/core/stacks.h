/* What the stacks of samples and of calls have in common: unwinding, and code without a file. */
#pragma once

#include "writer/drain/core/state.h"

void stacks_init(struct drain_state *state);
void stacks_deinit(struct drain_state *state);

static inline bool frame_is_generated(const struct frame *frame)
{
	return frame->dso && !frame->dso->is_file;
}

/** The node that stands for missing frames below @p node. */
static inline uint32_t stack_truncated(struct drain_state *state, uint32_t node)
{
	return defs_node(&state->defs, node, state->defs.truncated_region, NO_ADDRESS);
}

/** Fills state->frames, innermost first. @return How many there are. */
size_t stack_unwind(struct process *process, const struct stack_copy *stack, uint64_t time,
		    enum unwind_end *end_ret);

/** The same for an OBSERVED_WAIT. */
size_t stack_unwind_blocked(struct process *process, const struct observation *wait,
			    enum unwind_end *end_ret);

struct code_address frame_address(struct process *process, const struct frame *frame,
				  uint64_t time);
