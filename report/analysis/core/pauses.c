#include "report/analysis/core/pauses.h"

struct pause_clock {
	uint32_t threads; /**< Those now in <paused>. */
	uint32_t living_threads;
	uint64_t since, total;
};

struct pauses {
	struct pause_clock *clocks; /**< By process. */
	int recording;		    /**< The processes that live and are not paused. */
	int paused;
	uint64_t since, all_paused;
};

void pauses_init(struct run *run)
{
	if (!has_region_kind(run, REGION_PAUSED))
		return;
	run->pauses = xcalloc(1, sizeof(*run->pauses));
	run->pauses->clocks = RUN_ARRAY(run, processes, struct pause_clock);
}

static void count_process(struct pauses *pauses, const struct pause_clock *clock, int change)
{
	if (clock->threads)
		pauses->paused += change;
	else if (clock->living_threads)
		pauses->recording += change;
}

static void follow_threads(const struct run *run, struct pause_clock *clock,
			   const struct event *event)
{
	const struct location *location = &run->trace->locations.items[event->location];
	bool is_thread = location->type == OTF2_LOCATION_TYPE_CPU_THREAD && location->tid;
	if (event->kind == EVENT_BEGIN && is_thread)
		clock->living_threads++;
	else if (event->kind == EVENT_END && is_thread)
		clock->living_threads--;
	else if (event->kind == EVENT_ENTER && kind_of(run, event->id) == REGION_PAUSED)
		clock->threads++;
	else if (event->kind == EVENT_LEAVE && kind_of(run, event->id) == REGION_PAUSED)
		clock->threads--;
}

uint64_t time_without_pauses(struct run *run, const struct event *event)
{
	struct pauses *pauses = run->pauses;
	if (pauses->paused && !pauses->recording)
		pauses->all_paused += event->time - pauses->since;
	pauses->since = event->time;
	uint32_t process = run->trace->locations.items[event->location].process;
	struct pause_clock *clock = &pauses->clocks[process];
	if (clock->threads)
		clock->total += event->time - clock->since;
	clock->since = event->time;
	count_process(pauses, clock, -1);
	follow_threads(run, clock, event);
	count_process(pauses, clock, 1);
	return event->time - clock->total;
}

uint64_t paused_until(const struct run *run, uint32_t process, uint64_t now)
{
	if (!run->pauses)
		return 0;
	const struct pause_clock *clock = &run->pauses->clocks[process];
	return clock->total + (clock->threads ? now - clock->since : 0);
}

/** A script or mpirun pauses for the whole run, or never. The process that works decides. */
void pauses_finish(struct run *run)
{
	if (!run->pauses)
		return;
	const struct trace *trace = run->trace;
	AUTO_FREE uint64_t *work = xcalloc(trace->processes.count + 1, sizeof(*work));
	bool by_samples = !run->has_scheduling && run->samples;
	uint32_t busiest = 0;
	for (size_t i = 0; i < trace->locations.count; i++) {
		const struct thread *thread = &run->threads[i];
		uint32_t process = trace->locations.items[i].process;
		if (thread->is_listed)
			work[process] +=
				by_samples ? thread->samples : thread->time_in[THREAD_RUNNING];
		if (work[process] > work[busiest])
			busiest = process;
	}
	uint64_t paused = max_u64(run->pauses->clocks[busiest].total, run->pauses->all_paused);
	run->paused = min_u64(paused, run->duration);
}
