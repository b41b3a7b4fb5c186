/* Stops each process's clock while it is paused, so that no topic takes that time for work. */
#include "report/analysis/topic.h"

struct pause_clock {
	uint32_t threads; /**< Those now in <paused>. */
	uint64_t since, total;
};

void pauses_create(struct analysis *analysis)
{
	if (has_region_kind(analysis, REGION_PAUSED))
		analysis->pauses =
			xcalloc(analysis->trace->processes.count + 1, sizeof(*analysis->pauses));
}

uint64_t time_without_pauses(struct analysis *analysis, const struct event *event)
{
	uint32_t process = analysis->trace->locations.items[event->location].process;
	struct pause_clock *clock = &analysis->pauses[process];
	if (clock->threads)
		clock->total += event->time - clock->since;
	clock->since = event->time;
	if ((event->kind == EVENT_ENTER || event->kind == EVENT_LEAVE) &&
	    kind_of(analysis, event->id) == REGION_PAUSED)
		clock->threads =
			event->kind == EVENT_ENTER ? clock->threads + 1 : clock->threads - 1;
	analysis->paused = max_u64(analysis->paused, clock->total);
	return event->time - clock->total;
}

uint64_t paused_until(const struct analysis *analysis, uint32_t process, uint64_t now)
{
	if (!analysis->pauses)
		return 0;
	const struct pause_clock *clock = &analysis->pauses[process];
	return clock->total + (clock->threads ? now - clock->since : 0);
}
