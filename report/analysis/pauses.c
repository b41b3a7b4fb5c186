/* Stops each process's clock while it is paused, so that no topic takes that time for work. */
#include "report/analysis/topic.h"

struct pause_clock {
	uint32_t threads; /**< Those now in <paused>. */
	uint32_t living_threads;
	uint64_t since, total;
};

struct pauses {
	struct pause_clock *clocks; /**< By process. */
	uint32_t recording;	    /**< The processes that live and are not paused. */
	uint32_t paused;
	uint64_t since, all_paused;
};

void pauses_create(struct analysis *analysis)
{
	if (!has_region_kind(analysis, REGION_PAUSED))
		return;
	analysis->pauses = xcalloc(1, sizeof(*analysis->pauses));
	analysis->pauses->clocks =
		xcalloc(analysis->trace->processes.count + 1, sizeof(struct pause_clock));
}

void pauses_destroy(struct analysis *analysis)
{
	if (analysis->pauses)
		free(analysis->pauses->clocks);
	free(analysis->pauses);
}

static bool is_recording(const struct pause_clock *clock)
{
	return clock->living_threads && !clock->threads;
}

static void follow_threads(const struct analysis *analysis, struct pause_clock *clock,
			   const struct event *event)
{
	const struct location *location = &analysis->trace->locations.items[event->location];
	bool is_thread = location->type == OTF2_LOCATION_TYPE_CPU_THREAD && location->tid;
	if (event->kind == EVENT_BEGIN)
		clock->living_threads += is_thread;
	else if (event->kind == EVENT_END)
		clock->living_threads -= is_thread;
	else if (event->kind == EVENT_ENTER)
		clock->threads += kind_of(analysis, event->id) == REGION_PAUSED;
	else if (event->kind == EVENT_LEAVE)
		clock->threads -= kind_of(analysis, event->id) == REGION_PAUSED;
}

uint64_t time_without_pauses(struct analysis *analysis, const struct event *event)
{
	struct pauses *pauses = analysis->pauses;
	if (pauses->paused && !pauses->recording)
		pauses->all_paused += event->time - pauses->since;
	pauses->since = event->time;
	uint32_t process = analysis->trace->locations.items[event->location].process;
	struct pause_clock *clock = &pauses->clocks[process];
	if (clock->threads)
		clock->total += event->time - clock->since;
	clock->since = event->time;
	pauses->recording -= is_recording(clock);
	pauses->paused -= clock->threads != 0;
	follow_threads(analysis, clock, event);
	pauses->paused += clock->threads != 0;
	pauses->recording += is_recording(clock);
	return event->time - clock->total;
}

uint64_t paused_until(const struct analysis *analysis, uint32_t process, uint64_t now)
{
	if (!analysis->pauses)
		return 0;
	const struct pause_clock *clock = &analysis->pauses->clocks[process];
	return clock->total + (clock->threads ? now - clock->since : 0);
}

/** A script or mpirun pauses for the whole run, or never. The process that works decides. */
void pauses_finish(struct analysis *analysis)
{
	if (!analysis->pauses)
		return;
	const struct trace *trace = analysis->trace;
	AUTO_FREE uint64_t *work = xcalloc(trace->processes.count + 1, sizeof(*work));
	bool by_samples = !analysis->has_scheduling && analysis_has_samples(analysis);
	uint32_t busiest = 0;
	for (size_t i = 0; i < trace->locations.count; i++) {
		const struct thread *thread = &analysis->threads[i];
		uint32_t process = trace->locations.items[i].process;
		if (thread->is_listed)
			work[process] +=
				by_samples ? thread->samples : thread->time_in[THREAD_RUNNING];
		if (work[process] > work[busiest])
			busiest = process;
	}
	uint64_t paused =
		max_u64(analysis->pauses->clocks[busiest].total, analysis->pauses->all_paused);
	analysis->paused = min_u64(paused, analysis->duration);
}
