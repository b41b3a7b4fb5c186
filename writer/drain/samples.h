/* Turns a sample's copied stack into a node of the call-path tree. */
#pragma once

#include "protocol/observation.h"
#include "writer/drain/model.h"

void samples_init(struct model *model);
/** Also says in the spool if stacks were cut. */
void samples_deinit(struct model *model);
void samples_observe(struct model *model, const struct observation *sample);
/** For a task without a location. @return The innermost frame, below @p node. */
uint32_t samples_add_stack(struct model *model, struct process *process, uint32_t node,
			   const struct observation *sample);
