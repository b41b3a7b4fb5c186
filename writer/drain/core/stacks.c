#include "writer/drain/core/stacks.h"

#include "writer/drain/core/jit.h"

void stacks_init(struct drain_state *state)
{
	state->unwinder = unwinder_create();
	state->frames = xcalloc(MAX_FRAMES, sizeof(*state->frames));
	state->jit = (struct dso){ .path = xstrdup(JIT_DSO), .build_id = xstrdup("") };
}

void stacks_deinit(struct drain_state *state)
{
	unwinder_destroy(state->unwinder);
	free(state->frames);
	free(state->jit.path);
	free(state->jit.build_id);
}

/** Only its name in the perf map shows how to get past a frame of Python's. */
static bool learn_trampoline(struct process *process, const struct frame *frames, size_t count,
			     uint64_t time)
{
	for (size_t i = 1; i < count; i++) {
		if (unlikely(frame_is_generated(&frames[i])) &&
		    jit_mark_trampoline(process, frames[i].offset, time))
			return true;
	}
	return false;
}

size_t stack_unwind(struct process *process, const struct stack_copy *stack, uint64_t time,
		    enum unwind_end *end_ret)
{
	struct frame *frames = process->state->frames;
	size_t depth;
	do
		depth = unwind_stack(process->space, stack, frames, MAX_FRAMES, end_ret);
	while (learn_trampoline(process, frames, depth, time));
	return depth;
}

size_t stack_unwind_blocked(struct process *process, const struct observation *wait,
			    enum unwind_end *end_ret)
{
	struct frame *frames = process->state->frames;
	struct stack_copy stack = { .bytes = wait->data, .size = wait->wait.stack_size };
	size_t depth;
	do
		depth = unwind_blocked(process->space, wait->wait.pc, wait->wait.sp, &stack, frames,
				       MAX_FRAMES, end_ret);
	while (learn_trampoline(process, frames, depth, wait->time));
	return depth;
}

struct code_address frame_address(struct process *process, const struct frame *frame, uint64_t time)
{
	if (unlikely(frame_is_generated(frame)))
		return jit_address(process, frame->offset, time);
	return (struct code_address){ frame->dso, frame->offset };
}
