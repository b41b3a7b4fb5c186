/* Divides each rank's lifetime, and finds a rank that has more to do than the others. */
#include "report/analysis/core/findings.h"
#include "report/analysis/core/scopes.h"
#include "report/analysis/core/user_code.h"
#include "report/analysis/mpi/mpi.h"

#define MOST_RANKS 16

struct rank_use {
	int rank;
	const char *host;
	uint64_t time; /**< From its first thread's begin to its last one's end. */
	uint64_t work; /**< CPU time of all threads, outside MPI and OpenMP's waits. */
	struct mpi_process_times mpi;
	uint64_t blocked; /**< Of the threads that call MPI, outside it and OpenMP's waits. */
	uint64_t preempted;
	uint64_t load; /**< Work and blocked time of the thread that has most. */
	uint32_t threads, threads_in_mpi;
};

struct rank_thread {
	uint32_t rank; /**< An index into the ranks, or NONE. */
	uint64_t work, blocked;
	uint64_t blocked_since_call;
	uint64_t blocked_since;
	bool calls_mpi, was_at_work;
	bool awaits_own_thread; /**< While it is blocked: in OpenMP, or beside one that is in MPI.
				 */
};

struct state {
	struct run *run;
	ARRAY(struct rank_use) ranks;
	struct hash_map numbers;       /**< Of the ranks. */
	struct rank_thread *threads;   /**< By location. */
	uint64_t *begins;	       /**< By rank, plus one. */
	struct hash_map work, blocked; /**< From rank and context to time. */
};

static const struct finding_kind slow_rank_kind = {
	.name = "slow_rank",
	.title = "Slow rank",
	.advice =
		"Shorten that rank's extra work. Sharing it evenly among N ranks gains all but an "
		"Nth of the cost. If the work is even, check that rank's node and CPU binding.",
};

static int compare_ranks(const void *a, const void *b)
{
	return ((const struct rank_use *)a)->rank - ((const struct rank_use *)b)->rank;
}

static bool init(struct state *job, struct run *run)
{
	if (!run->has_mpi)
		return false;
	job->run = run;
	job->threads = THREAD_ARRAY(run, struct rank_thread);
	job->begins = RUN_ARRAY(run, processes, uint64_t);

	for (size_t i = 0; i < run->trace->locations.count; i++) {
		const struct process *process = process_of(run->trace, i);
		struct rank_thread *thread = &job->threads[i];
		thread->rank = NONE;
		if (process->rank == NO_RANK)
			continue;
		thread->rank = (uint32_t)index_in_map(&job->numbers, (uint64_t)process->rank, 0);
		if (thread->rank == job->ranks.count)
			array_append(&job->ranks, (struct rank_use){ .rank = process->rank,
								     .host = process->host });
	}

	return true;
}

static void add_time(struct hash_map *times, uint32_t rank, uint32_t context, uint64_t time)
{
	if (rank != NONE && context != NONE)
		add_to_map(times, rank, context, time);
}

static void on_sample(struct state *job, const struct event *event)
{
	struct run *run = job->run;
	struct rank_thread *thread = &job->threads[event->location];
	const struct current_sample *sample = &run->sample;
	if (sample->is_tracers)
		return;
	bool is_work = !sample->waits && !is_in_mpi(run, event->id) &&
		       run->threads[event->location].is_listed;
	/* Time in the kernel belongs where the samples before and after it agree. */
	uint64_t time = sample->time + (thread->was_at_work ? sample->missed : 0);
	thread->was_at_work = is_work;
	if (!is_work)
		return;
	thread->work += time;

	add_time(&job->work, thread->rank, event->id, time);
}

/** Other threads sleep all along, as does a script that waits for the rank. */
static void add_blocked(struct state *job, const struct event *event, uint64_t time)
{
	struct rank_thread *thread = &job->threads[event->location];
	if (!thread->calls_mpi || is_in_mpi(job->run, event->id))
		return;
	thread->blocked += time;
	thread->blocked_since_call += time;
}

/** A blocked thread gives no sample, so its next call has to tell where it was. */
static void note_call(struct state *job, struct rank_thread *thread, uint32_t context)
{
	thread->calls_mpi = true;
	add_time(&job->blocked, thread->rank, context, thread->blocked_since_call);
	thread->blocked_since_call = 0;
}

static void on_enter_or_leave(struct state *job, const struct event *event)
{
	struct rank_thread *thread = &job->threads[event->location];
	enum region_kind kind = kind_of(job->run, event->id);
	if (thread->rank == NONE || (kind != REGION_MPI_CALL && kind != REGION_BLOCKED))
		return;
	struct rank_use *use = &job->ranks.items[thread->rank];
	bool enters = event->kind == EVENT_ENTER;
	if (kind == REGION_MPI_CALL) {
		use->threads_in_mpi = enters ? use->threads_in_mpi + 1 : use->threads_in_mpi - 1;
		note_call(job, thread, event->id);
	} else if (enters) {
		thread->awaits_own_thread =
			job->run->threads[event->location].waits_in_openmp || use->threads_in_mpi;
		thread->blocked_since = event->time;
	} else if (!thread->awaits_own_thread && !use->threads_in_mpi) {
		add_blocked(job, event, event->time - thread->blocked_since);
	}
}

static void on_totals(struct state *job, const struct event *event)
{
	if (kind_of(job->run, event->id) == REGION_BLOCKED && !waits_at(job->run, event->id, false))
		add_blocked(job, event, event->totals->values[TOTAL_TIME]);
}

static void on_begin_or_end(struct state *job, const struct event *event)
{
	struct run *run = job->run;
	const struct rank_thread *thread = &job->threads[event->location];

	if (thread->rank == NONE || !run->threads[event->location].is_listed)
		return;
	struct rank_use *use = &job->ranks.items[thread->rank];
	uint64_t *begin = &job->begins[thread->rank];
	if (!*begin)
		*begin = run->now + 1;
	use->time = run->now + 1 - *begin;
	if (event->kind == EVENT_BEGIN)
		return;
	use->threads++;
	use->work += thread->work;

	use->blocked += thread->blocked;
	use->preempted += run->threads[event->location].time_in[THREAD_PREEMPTED];
	use->load = max_u64(use->load, thread->work + thread->blocked);
}

static bool is_same_source(struct source_location a, struct source_location b)
{
	if (a.line != b.line)
		return false;
	return a.line ? !strcmp(a.file, b.file) : !strcmp(a.function, b.function);
}

/** The line at which a rank's time is most above the mean of the @p others. */
static struct line_amount largest_excess(struct run *run, const struct hash_map *times, size_t rank,
					 size_t others)
{
	context_amounts own = { 0 }, rest = { 0 };
	hash_map_for_each (entry, times)
		add_to_context(entry->key[0] == rank ? &own : &rest, (uint32_t)entry->key[1],
			       entry->value);
	line_amounts lines = sum_by_user_line(run, &own);
	line_amounts usual = sum_by_user_line(run, &rest);
	struct line_amount largest = { .source = UNKNOWN_SOURCE };
	for (size_t i = 0; i < lines.count && lines.items[i].amount > largest.amount; i++) {
		struct line_amount line = lines.items[i];
		array_for_each (other, &usual)
			if (is_same_source(line.source, other->source))
				line.amount = excess(line.amount, other->amount / others);
		if (line.amount > largest.amount)
			largest = line;
	}
	array_free(&own);
	array_free(&rest);
	array_free(&lines);
	array_free(&usual);
	return largest;
}

static void find_slow_rank(struct state *job)
{
	struct run *run = job->run;
	const struct rank_use *slow = NULL;
	struct rank_use sum = { 0 };
	size_t count = 0;
	array_for_each (use, &job->ranks) {
		if (use->threads)
			count++;
		sum.load += use->load;
		sum.blocked += use->blocked;

		if (!slow || use->load > slow->load)
			slow = use;
	}
	if (!slow || count < 2)
		return;
	size_t others = count - 1;
	uint64_t usual = (sum.load - slow->load) / others, cost = slow->load - usual;
	/* Equal work varies with caches and clock rates, and more so on CPUs that are shared. */
	bool shares_cpu = slow->preempted > slow->load / 10;
	if (cost < usual / (shares_cpu ? 3 : 8) || !is_worth_finding(run, cost))
		return;
	bool blocks = excess(slow->blocked, (sum.blocked - slow->blocked) / others) > cost / 2;
	struct line_amount extra = largest_excess(run, blocks ? &job->blocked : &job->work,
						  (size_t)(slow - job->ranks.items), others);
	bool is_summary = false;
	array_for_each (finding, &run->findings)
		is_summary |= finding->rank == slow->rank;
	struct finding *added = add_finding(
		run, &slow_rank_kind, cost, extra.source,
		"Rank %d%s%s needed %s outside MPI; the other ranks needed %s on average. It "
		"%s %s longer than they did %s.%s",
		slow->rank, *slow->host ? " on " : "", slow->host, say_time(slow->load).text,
		say_time(usual).text,

		blocks ? "slept or waited" : "computed", say_time(extra.amount).text,
		blocks ? "on the way to this line" : "at this line",
		is_summary ? " This time is a part of the findings above, and no further loss."
			   : "");
	added->is_summary = is_summary;
	added->rank = slow->rank;
}

static void add_mpi_times(struct state *job)
{
	const struct trace *trace = job->run->trace;
	const struct mpi_process_times *all = mpi_of(job->run)->processes;
	for (size_t i = 0; all && i < trace->processes.count; i++) {
		uint64_t number =
			hash_map_get(&job->numbers, (uint64_t)trace->processes.items[i].rank, 0);
		if (!number || !all[i].has_calls)
			continue;
		struct rank_use *use = &job->ranks.items[number - 1];
		use->mpi.has_calls = true;
		/* The folded calls of several threads may have overlapped. */
		use->mpi.startup = min_u64(use->mpi.startup + all[i].startup, use->time);
		use->mpi.in_mpi =
			min_u64(use->mpi.in_mpi + all[i].in_mpi, use->time - use->mpi.startup);
		use->mpi.waiting = min_u64(use->mpi.waiting + all[i].waiting, use->mpi.in_mpi);
	}
}

/** Without samples of a clock, nothing tells the work of threads from their waiting. */
static bool knows_work(const struct run *run)
{
	return run->samples && is_time(run->measure);
}

static uint64_t time_outside_mpi(const struct rank_use *use)
{
	return use->time - use->mpi.startup - use->mpi.in_mpi;
}

static void finish(struct state *job)
{
	add_mpi_times(job);
	if (knows_work(job->run))
		find_slow_rank(job);
	array_keep_if(use, &job->ranks,
		      use->threads && (use->mpi.has_calls || knows_work(job->run)));
	array_for_each (use, &job->ranks)
		use->load = knows_work(job->run) ? use->load : time_outside_mpi(use);
	array_sort(&job->ranks, compare_ranks);
}

static void describe(struct row *row, const void *item)
{
	const struct rank_use *use = item;
	const struct mpi_process_times *mpi = &use->mpi;
	bool has_work = knows_work(row->run),
	     knows_waits = mpi->has_calls && mpi_of(row->run)->knows_waits;
	int parts = mpi_of(row->run)->processes ? 9 : 0, others = 9 - parts;
	int waits = mpi_of(row->run)->knows_waits ? 9 : 0;
	row_detail(row, "rank", "Rank", AS_COUNT((uint64_t)use->rank));
	row_detail(row, "host", "Host", AS_STRING(use->host));
	row_column(row, "time", "Lifetime", 9, AS_TIME(use->time));
	row_column(row, "startup", "Start-up", parts,
		   value_if(mpi->has_calls, AS_TIME(mpi->startup)));
	row_column(row, "communication", "In MPI", parts - waits,
		   value_if(mpi->has_calls, AS_TIME(mpi->in_mpi)));
	row_column(row, "wait_time", "Waiting", waits,
		   value_if(knows_waits, AS_TIME(mpi->waiting)));
	row_column(row, "transfer", "Transfer", waits,
		   value_if(knows_waits, AS_TIME(mpi->in_mpi - mpi->waiting)));
	row_column(row, "outside", "Outside", parts,
		   value_if(mpi->has_calls, AS_TIME(time_outside_mpi(use))));
	row_column(row, "load", "Load", others, AS_TIME(use->load));
	row_column(row, "work", "Work", others, value_if(has_work, AS_TIME(use->work)));
	row_detail(row, "blocked", "Blocked", AS_TIME(use->blocked));
	row_column(row, "preempted", "Preempted", others, AS_TIME(use->preempted));
	row_detail(row, "threads", "Threads", AS_COUNT(use->threads));
	row->label.before = row_text(row, "%d%s%s", use->rank, *use->host ? " on " : "", use->host);
}

static void add_tables(struct state *job, struct run *run)
{

	struct table *table = add_table(run, "ranks", "Ranks", &job->ranks, describe);
	table->text_rows = MOST_RANKS;
	table->text_order = offsetof(struct rank_use, load);
	if (table->count > MOST_RANKS)
		table->text_title = "Ranks, the slowest first";
	if (table->count && mpi_of(run)->processes)
		table_add_note(table,
			       "Start-up is MPI_Init and MPI_Finalize. The time in MPI is that of "
			       "all other calls: waiting for a rank that is late, and transfer.");
	else if (table->count)
		table_add_note(table, "No MPI calls were recorded. Load is the busiest thread's "
				      "work, which leaves out MPI's own code.");
}

const struct analysis ranks_analysis = {
	.state_size = sizeof(struct state),
	.init = init,
	.on = { [EVENT_BEGIN] = on_begin_or_end,
		[EVENT_END] = on_begin_or_end,
		[EVENT_ENTER] = on_enter_or_leave,
		[EVENT_LEAVE] = on_enter_or_leave,
		[EVENT_SAMPLE] = on_sample,
		[EVENT_TOTALS] = on_totals },
	.finish = finish,
	.add_tables = add_tables,
};
