/* The number and time of each system call. */
#include "report/analysis/topic.h"

static bool create(struct analysis *analysis)
{
	if (!has_region_kind(analysis, REGION_SYSCALL))
		return false;
	analysis->syscall_starts = xcalloc(analysis->trace->locations.count + 1, sizeof(uint64_t));
	array_for_each (region, &analysis->trace->regions)
		array_append(&analysis->syscalls, (struct syscall_use){ .name = region->name });
	return true;
}

static void destroy(struct analysis *analysis)
{
	free(analysis->syscall_starts);
	array_free(&analysis->syscalls);
}

static void on_enter(struct analysis *analysis, const struct event *event)
{
	enum region_kind kind = kind_of(analysis, event->id);
	uint64_t *start = &analysis->syscall_starts[event->location];
	bool is_thread = analysis->trace->locations.items[event->location].tid;
	/* On a CPU, a call that begins along with its thread has only resumed. */
	if (kind == REGION_SYSCALL && (is_thread || *start != event->time))
		analysis->syscalls.items[region_of(analysis, event->id)].calls++;
	if (kind == REGION_SYSCALL || !is_thread)
		*start = event->time;
}

static void on_leave(struct analysis *analysis, const struct event *event)
{
	if (kind_of(analysis, event->id) != REGION_SYSCALL)
		return;
	struct syscall_use *use = &analysis->syscalls.items[region_of(analysis, event->id)];
	uint64_t time = event->time - analysis->syscall_starts[event->location];
	use->failures += event->error != 0;
	use->time += time;
	use->longest = max_u64(use->longest, time);
}

static int compare_calls(const void *left, const void *right)
{
	const struct syscall_use *a = left, *b = right;
	return descending(a->time, b->time);
}

static void finish(struct analysis *analysis)
{
	size_t kept = 0;
	array_for_each (use, &analysis->syscalls) {
		if (use->calls)
			analysis->syscalls.items[kept++] = *use;
	}
	analysis->syscalls.count = kept;
	array_sort(&analysis->syscalls, compare_calls);
}

const struct topic syscalls_topic = {
	.create = create,
	.on = { [EVENT_ENTER] = on_enter, [EVENT_LEAVE] = on_leave },
	.finish = finish,
	.destroy = destroy,
};
