#include "writer/drain/stacks.h"

#include "writer/drain/jit.h"

size_t stack_unwind(struct model *model, struct process *process, const struct stack_copy *stack,
		    uint64_t time, enum unwind_end *end_ret)
{
	for (;;) {
		size_t depth =
			unwind_stack(process->space, stack, model->frames, MAX_FRAMES, end_ret);
		/* Only its name shows how to get past a frame of Python's. */
		bool has_learnt = false;
		for (size_t i = 1; i < depth && !has_learnt; i++)
			has_learnt =
				unlikely(frame_is_generated(&model->frames[i])) &&
				jit_mark_trampoline(model, process, model->frames[i].offset, time);
		if (likely(!has_learnt))
			return depth;
	}
}

struct site frame_site(struct model *model, struct process *process, const struct frame *frame,
		       uint64_t time)
{
	if (unlikely(frame_is_generated(frame)))
		return jit_site(model, process, frame->offset, time);
	return (struct site){ frame->module, frame->offset };
}
