#include "writer/drain/core/locations.h"

void process_define(struct process *process)
{
	struct definitions *defs = &process->state->defs;
	if (!process->id)
		process->id = ++defs->group_count;
	spool_define(defs->spool, SPOOL_PROCESS,
		     FIELDS(process->id, (uint64_t)process->pid, process->parent_id), process->name,
		     strlen(process->name));
	if (process->rank)
		spool_define(defs->spool, SPOOL_RANK, FIELDS(process->id, process->rank - 1), NULL,
			     0);
}

/** After --delay, processes are met in any order, but a parent must be defined first. */
static void process_define_with_ancestors(struct process *process)
{
	const struct drain_state *state = process->state;
	AUTO_ARRAY ARRAY(struct process *) undefined = { 0 };
	/* Reused ids could make the parents a circle. */
	while (process && !process->id && undefined.count < state->processes.count) {
		array_append(&undefined, process);
		process = process_find(state, process->parent_pid);
	}
	while (undefined.count) {
		struct process *child = undefined.items[--undefined.count];
		if (process && !child->parent_id)
			child->parent_id = process->id;
		process_define(child);
		process = child;
	}
}

void thread_define(struct thread *thread)
{
	struct definitions *defs = &thread->state->defs;
	process_define_with_ancestors(thread->process);
	if (!thread->id)
		thread->id = ++defs->location_count;
	spool_define(defs->spool, SPOOL_THREAD,
		     FIELDS(thread->id, (uint64_t)thread->tid, thread->process->id), thread->name,
		     strlen(thread->name));
}

struct spool_stream *location_open(struct drain_state *state, enum spool_location type,
				   uint32_t group, const char *name)
{
	uint32_t id = ++state->defs.location_count;
	spool_define(state->defs.spool, SPOOL_LOCATION, FIELDS(id, type, group), name,
		     strlen(name));
	return spool_stream_open(state->defs.spool, id);
}
