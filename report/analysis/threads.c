/* The table of threads, from the clocks that scheduling.c keeps. */
#include "report/analysis/core/run.h"

#define MOST_THREADS 16

static void describe(struct row *row, const void *item)
{
	const struct thread *thread = item;
	const struct run *run = row->run;
	const struct location *location = &run->trace->locations.items[thread->location];
	const struct process *process = process_of(run->trace, thread->location);
	uint64_t running = thread->time_in[THREAD_RUNNING];
	uint64_t blocked = thread->time_in[THREAD_BLOCKED];
	uint64_t preempted = thread->time_in[THREAD_PREEMPTED];
	/* Without scheduling, the text shows the lifetime alone. */
	int width = run->has_scheduling ? 9 : 0;
	row_detail(row, "name", "Thread", AS_STRING(location->name));
	row_field(row, "tid", AS_COUNT((uint64_t)location->tid));
	row_field(row, "process", AS_STRING(process->name));
	row_detail(row, "rank", "Rank",
		   value_if(process->rank != NO_RANK, AS_COUNT((uint64_t)process->rank)));
	row_column(row, "time", "Lifetime", width ? 0 : 9, AS_TIME(running + blocked + preempted));
	row_column(row, "running", "Running", width, AS_TIME(running));
	row_column(row, "blocked", "Blocked", width, AS_TIME(blocked));
	row_column(row, "preempted", "Preempted", width, AS_TIME(preempted));
	row_column(row, "migrations", "Migrations", width ? 10 : 0, AS_COUNT(thread->migrations));
	row_detail(row, "samples", "Samples", AS_COUNT(thread->samples));
}

static void add_tables(struct state *state, struct run *run)
{
	(void)state;
	ARRAY(struct thread) listed = { 0 };
	for (size_t i = 0; i < run->trace->locations.count; i++)
		if (run->threads[i].is_listed)
			array_append(&listed, run->threads[i]);
	struct table *table = add_table(run, "threads", "Threads", &listed, describe);
	table->text_rows = MOST_THREADS;
	table->text_order = offsetof(struct thread, time_in[THREAD_RUNNING]);
	if (!run->has_scheduling) {
		table->text_title = "Threads, by lifetime: no scheduling was recorded";
		table->has_no_header = true;
	}
}

const struct analysis threads_analysis = { .add_tables = add_tables };
