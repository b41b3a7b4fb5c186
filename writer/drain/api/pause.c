/*
 * Pauses. All is still followed, but each thread's stream is put aside. <paused> lies inside the
 * regions that were open; one that ends meanwhile is left at its true time, between two of them.
 */
#include "writer/drain/api/api.h"
#include "writer/drain/tasks.h"
#include "writer/drain/timeline.h"

/** Devices report their activity late, but not by this many pauses. */
#define MAX_PAUSE_CHANGES 4096

void pause_hide(struct thread *thread, uint64_t time, size_t shown_scopes)
{
	thread->api.paused = (struct paused_thread){ thread->stream, shown_scopes, time, 0 };
	thread->stream = NULL;
}

void pause_show(struct thread *thread, uint64_t time)
{
	struct paused_thread *paused = &thread->api.paused;
	if (!paused->stream || paused->node || paused->since >= time)
		return;
	struct model *model = thread->model;
	if (!model->api.paused_region)
		model->api.paused_region =
			catalog_region(&model->catalog, ROLE_ARTIFICIAL, NAMING_PLAIN, "<paused>");
	uint32_t parent = paused->shown_scopes ? thread->scopes.items[paused->shown_scopes - 1].node
					       : ROOT_NODE;
	paused->node =
		catalog_node(&model->catalog, parent, model->api.paused_region, (struct site){ 0 });
	spool_event(paused->stream, SPOOL_ENTER, paused->since, FIELDS(paused->node));
}

void pause_interrupt(struct thread *thread, uint64_t time)
{
	struct paused_thread *paused = &thread->api.paused;
	pause_show(thread, time);
	if (paused->node)
		spool_event(paused->stream, SPOOL_LEAVE, time, FIELDS(paused->node));
	paused->node = 0;
	paused->since = max_u64(paused->since, time);
}

static void pause_thread(struct thread *thread, uint64_t time)
{
	if (!thread->stream)
		return;
	timeline_interrupt_absence(thread, time);
	/* One that ends after the resume is begun again then. */
	array_for_each (scope, &thread->scopes)
		timeline_cancel_operations(thread, scope, time);
	pause_hide(thread, time, thread->scopes.count);
}

static void resume_thread(struct thread *thread, uint64_t time)
{
	struct paused_thread *paused = &thread->api.paused;
	if (!paused->stream)
		return;
	pause_interrupt(thread, time);
	thread->stream = paused->stream;
	paused->stream = NULL;
	timeline_catch_up(thread, paused->shown_scopes, time);
}

static void note_change(struct process *process, uint64_t time)
{
	uint64_t *changes = process->pause_changes.items;
	if (process->pause_changes.count == MAX_PAUSE_CHANGES) {
		process->pause_changes.count /= 2;
		memcpy(changes, changes + MAX_PAUSE_CHANGES / 2,
		       MAX_PAUSE_CHANGES / 2 * sizeof(*changes));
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

void pause_control(struct thread *thread, uint64_t time, enum control control)
{
	struct process *process = thread->process;
	struct model *model = thread->model;
	if (control == CONTROL_FLUSH) {
		spool_flush(model->catalog.spool);
		return;
	}
	if (process->pause == PAUSE_FOR_GOOD)
		return;
	bool resumes = control == CONTROL_RESUME;
	if (resumes != !process->pause)
		note_change(process, time);
	if (resumes)
		process->pause = PAUSE_NONE;
	else
		process->pause = control == CONTROL_END ? PAUSE_FOR_GOOD : PAUSE_UNTIL_RESUMED;
	model->api.has_resumed |= resumes;
	model->api.has_paused |= !resumes;
	array_for_each (member, &process->threads)
		(resumes ? resume_thread : pause_thread)(*member, time);
}

bool pause_hides_process(const struct model *model, int pid)
{
	const struct process *process = hash_map_get_pointer(&model->processes, (uint64_t)pid, 0);
	return process ? process->pause : model->api.first_pause;
}
