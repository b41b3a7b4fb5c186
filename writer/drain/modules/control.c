/* The program pauses, resumes and flushes its recording. */
#include "writer/drain/core/hooks.h"
#include "writer/drain/core/pause.h"
#include "writer/drain/core/timeline.h"

struct control_run {
	bool has_resumed;
};

static void pause_thread(struct thread *thread, uint64_t time)
{
	if (!thread->stream)
		return;
	timeline_interrupt_off_cpu(thread, time);
	/* One that ends after the resume is begun again then. */
	array_for_each (scope, &thread->scopes)
		timeline_cancel_operations(thread, scope, time);
	pause_hide(thread, time, thread->scopes.count);
}

static void resume_thread(struct thread *thread, uint64_t time)
{
	struct paused_thread *paused = &thread->paused;
	if (!paused->stream)
		return;
	pause_interrupt(thread, time);
	thread->stream = paused->stream;
	paused->stream = NULL;
	timeline_catch_up(thread, paused->shown_scopes, time);
}

static void take_control(struct thread *thread, const void *data)
{
	const struct record *record = data;
	struct process *process = thread->process;
	if (record->detail == CONTROL_FLUSH) {
		spool_flush(thread->state->defs.spool);
	} else if (process->pause == PAUSE_FOR_GOOD) {
		return;
	} else if (record->detail == CONTROL_RESUME) {
		thread->state->control->has_resumed = true;
		pause_set(process, PAUSE_NONE, record->time);
		array_for_each (member, &process->threads)
			resume_thread(*member, record->time);
	} else {
		pause_set(process,
			  record->detail == CONTROL_END ? PAUSE_FOR_GOOD : PAUSE_UNTIL_RESUMED,
			  record->time);
		array_for_each (member, &process->threads)
			pause_thread(*member, record->time);
	}
}

static void finish(struct drain_state *state)
{
	if (pause_at_start(state) && !state->control->has_resumed)
		defs_note(&state->defs, "the whole run is paused: --start-paused was given, and "
					"no process called lo2s_resume");
}

const struct drain_module control_drain_module = {
	.run_size = sizeof(struct control_run),
	.records[RECORD_CONTROL] = TAKE_WITH_DETAIL(take_control, struct record, CONTROL_COUNT),
	.finish = finish,
};
