/* The number and time of each system call. */
#include "report/analysis/core/run.h"

/** Times are sums over threads. */
struct syscall_use {
	const char *name;
	uint64_t calls, failures, time, longest;
};

struct state {
	struct run *run;
	uint64_t *starts;		/**< By location. */
	ARRAY(struct syscall_use) uses; /**< By region, until the events have ended. */
};

static bool init(struct state *syscalls, struct run *run)
{
	if (!has_region_kind(run, REGION_SYSCALL))
		return false;
	syscalls->run = run;
	syscalls->starts = RUN_ARRAY(run, locations, uint64_t);
	array_for_each (region, &run->trace->regions)
		array_append(&syscalls->uses, (struct syscall_use){ .name = region->name });
	return true;
}

static void on_enter(struct state *syscalls, const struct event *event)
{
	enum region_kind kind = kind_of(syscalls->run, event->id);
	uint64_t *start = &syscalls->starts[event->location];
	bool is_thread = syscalls->run->trace->locations.items[event->location].tid;
	/* On a CPU, a call that begins along with its thread has only resumed. */
	if (kind == REGION_SYSCALL && (is_thread || *start != event->time))
		syscalls->uses.items[region_of(syscalls->run, event->id)].calls++;
	if (kind == REGION_SYSCALL || !is_thread)
		*start = event->time;
}

static void on_leave(struct state *syscalls, const struct event *event)
{
	if (kind_of(syscalls->run, event->id) != REGION_SYSCALL)
		return;
	struct syscall_use *use = &syscalls->uses.items[region_of(syscalls->run, event->id)];
	uint64_t time = event->time - syscalls->starts[event->location];
	if (event->error)
		use->failures++;
	use->time += time;
	use->longest = max_u64(use->longest, time);
}

static void on_totals(struct state *syscalls, const struct event *event)
{
	if (kind_of(syscalls->run, event->id) != REGION_SYSCALL)
		return;
	struct syscall_use *use = &syscalls->uses.items[region_of(syscalls->run, event->id)];
	const uint64_t *values = event->totals->values;
	use->calls += values[TOTAL_COUNT];
	use->failures += values[TOTAL_FAILURES];
	use->time += values[TOTAL_TIME];
	use->longest = max_u64(use->longest, values[TOTAL_LONGEST]);
}

static void describe(struct row *row, const void *item)
{
	const struct syscall_use *use = item;
	row_detail(row, "name", "Call", AS_STRING(use->name));
	row_column(row, "time", "Time", 9, AS_TIME(use->time));
	row_column(row, NULL, "Mean", 9, AS_TIME(use->time / use->calls));
	row_column(row, "longest", "Longest", 9, AS_TIME(use->longest));
	row_column(row, "calls", "Calls", 10, AS_COUNT(use->calls));
	row_column(row, "failures", "Failed", 7, AS_COUNT(use->failures));
}

static void add_tables(struct state *syscalls, struct run *run)
{
	array_keep_if(use, &syscalls->uses, use->calls);
	array_sort_by(&syscalls->uses, time);
	add_table(run, "syscalls", "System calls, summed over threads", &syscalls->uses, describe);
}

const struct analysis syscalls_analysis = {
	.state_size = sizeof(struct state),
	.init = init,
	.on = { [EVENT_ENTER] = on_enter, [EVENT_LEAVE] = on_leave, [EVENT_TOTALS] = on_totals },
	.add_tables = add_tables,
};
