/* Turns a sample's copied stack into a node of the call-path tree. */
#pragma once

#include "writer/drain/core/state.h"

/** For a task without a location. @return The innermost frame, below @p node. */
uint32_t samples_add_stack(struct process *process, uint32_t node,
			   const struct observation *sample);
