/* The runtime's calls on host threads, and which of them an activity comes from. */
#pragma once

#include "writer/drain/modules/accelerators/backends.h"

/* These take their records. */
void call_begin(struct thread *thread, const void *data);
void call_end(struct thread *thread, const void *data);

struct launch {
	bool is_known;
	uint32_t node; /**< ROOT_NODE if the call is not in the trace. */
};

struct launch launch_take(struct backend_state *backend, uint64_t correlation);
