#include "writer/drain/core/pause.h"

/** Devices report their activity late, but not by this many pauses. */
#define MAX_PAUSE_CHANGES 4096

void pause_set(struct process *process, enum pause_state pause, uint64_t time)
{
	bool changes = (pause == PAUSE_NONE) != (process->pause == PAUSE_NONE);
	process->pause = pause;
	if (!changes)
		return;
	uint64_t *times = process->pause_changes.items;
	if (process->pause_changes.count == MAX_PAUSE_CHANGES) {
		process->pause_changes.count /= 2;
		memcpy(times, times + MAX_PAUSE_CHANGES / 2,
		       MAX_PAUSE_CHANGES / 2 * sizeof(*times));
	}
	array_append(&process->pause_changes, time);
}

bool was_paused_at(const struct process *process, uint64_t time)
{
	bool paused = process->pause;
	for (size_t i = process->pause_changes.count;
	     i && process->pause_changes.items[i - 1] > time; i--)
		paused = !paused;
	return paused;
}

void pause_hide(struct thread *thread, uint64_t time, size_t shown_scopes)
{
	thread->paused = (struct paused_thread){ .stream = thread->stream,
						 .shown_scopes = shown_scopes,
						 .since = time };
	thread->stream = NULL;
}

void pause_show(struct thread *thread, uint64_t time)
{
	struct paused_thread *paused = &thread->paused;
	if (!paused->stream || paused->node || paused->since >= time)
		return;
	struct definitions *defs = &thread->state->defs;
	uint32_t parent = paused->shown_scopes ? thread->scopes.items[paused->shown_scopes - 1].node
					       : ROOT_NODE;
	paused->node =
		defs_node(defs, parent, defs_artificial_region(defs, PAUSED_NAME), NO_ADDRESS);
	spool_event(paused->stream, SPOOL_ENTER, paused->since, FIELDS(paused->node));
}

void pause_interrupt(struct thread *thread, uint64_t time)
{
	struct paused_thread *paused = &thread->paused;
	pause_show(thread, time);
	if (paused->node)
		spool_event(paused->stream, SPOOL_LEAVE, time, FIELDS(paused->node));
	paused->node = 0;
	paused->since = max_u64(paused->since, time);
}
