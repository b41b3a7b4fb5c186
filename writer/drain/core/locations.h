/* Defines processes, threads and other locations in the spool. */
#pragma once

#include "writer/drain/core/state.h"

#define MACHINE_GROUP 0

/** Gives it an id if it has none. Call it again when its name, parent or rank changes. */
void process_define(struct process *process);
/** The same for a thread, after its process. */
void thread_define(struct thread *thread);

/**
 * Defines a location that is no thread.
 *
 * @param group The id of a process or an accelerator, or MACHINE_GROUP.
 * @return Its stream. Its id is the last that state->defs has given to a location.
 */
struct spool_stream *location_open(struct drain_state *state, enum spool_location type,
				   uint32_t group, const char *name);
