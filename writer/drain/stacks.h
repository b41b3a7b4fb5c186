/* What the stacks of samples and of calls have in common: unwinding, and code without a file. */
#pragma once

#include "writer/drain/model.h"

static inline bool frame_is_generated(const struct frame *frame)
{
	return frame->module && !frame->module->is_file;
}

/** The node that stands for missing frames below @p node. */
static inline uint32_t stack_truncated(struct model *model, uint32_t node)
{
	return catalog_node(&model->catalog, node, model->catalog.truncated_region,
			    (struct site){ 0 });
}

/** Fills model->frames, innermost first. @return How many there are. */
size_t stack_unwind(struct model *model, struct process *process, const struct stack_copy *stack,
		    uint64_t time, enum unwind_end *end_ret);

struct site frame_site(struct model *model, struct process *process, const struct frame *frame,
		       uint64_t time);
