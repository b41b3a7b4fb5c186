/* Turns a sample's copied stack into a node of the call-path tree. */
#pragma once

#include "writer/drain/core/state.h"

/** For a task without a location. @return The innermost frame, below @p node. */
uint32_t samples_add_stack(struct process *process, uint32_t node,
			   const struct observation *sample);

/** The same inside the regions that a thread is in. */
uint32_t samples_node_on_thread(struct thread *thread, const struct observation *sample);

/** A long run keeps one sample of every 2 to the power of @p weight_bits, with that weight. */
static inline bool sample_is_kept(uint64_t number, unsigned weight_bits)
{
	return number % (UINT64_C(1) << weight_bits) == 0;
}

static inline enum spool_kind sample_kind(unsigned weight_bits)
{
	return weight_bits ? SPOOL_WEIGHTED_SAMPLE : SPOOL_SAMPLE;
}
