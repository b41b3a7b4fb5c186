/* Divides each rank's time into work and communication, and finds the rank that others wait for. */
#include "report/analysis/ranks.h"

#include "report/analysis/core/findings.h"
#include "report/analysis/core/mpi.h"
#include "report/analysis/core/user_code.h"

/* An MPI that polls sleeps no longer than this, even with the wait for a CPU after it. */
#define LONGEST_POLL (20 * NS_PER_MS)

#define MOST_RANKS 16

struct rank_use {
	int rank;
	const char *host;
	uint64_t time;		/**< From its first thread's begin to its last one's end. */
	uint64_t work;		/**< CPU time of all threads, outside MPI and OpenMP's waits. */
	uint64_t communication; /**< Running or blocked in MPI, summed over threads. */
	uint64_t blocked;	/**< Of the threads that call MPI, outside it and OpenMP's waits. */
	uint64_t preempted;
	uint64_t load; /**< Work and blocked time of the thread that has most. */
	uint32_t threads;
};

struct rank_thread {
	uint32_t rank; /**< An index into the ranks, or NONE. */
	uint32_t last_call, last_sample;
	uint64_t work, communication, blocked;
	uint64_t blocked_since;
	uint64_t short_blocks, long_blocks; /**< Since its last sample. */
	bool calls_mpi, is_in_openmp_wait;
};

struct state {
	struct run *run;
	ARRAY(struct rank_use) ranks;
	uint64_t mpi_time;
	struct rank_thread *threads;   /**< By location. */
	uint64_t *begins;	       /**< By rank, plus one. */
	struct hash_map work, blocked; /**< From rank and context to time. */
};

static const struct finding_kind slow_rank_kind = {
	.name = "slow_rank",
	.title = "Slow rank",
	.advice = "Share the work more evenly among the ranks. If it is even, check that rank's "
		  "node and CPU binding.",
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
	job->threads = RUN_ARRAY(run, locations, struct rank_thread);
	job->begins = RUN_ARRAY(run, processes, uint64_t);
	struct hash_map numbers = { 0 };
	for (size_t i = 0; i < run->trace->locations.count; i++) {
		const struct process *process = process_of(run->trace, i);
		struct rank_thread *thread = &job->threads[i];
		thread->rank = thread->last_call = thread->last_sample = NONE;
		if (process->rank == NO_RANK)
			continue;
		thread->rank = (uint32_t)index_in_map(&numbers, (uint64_t)process->rank, 0);
		if (thread->rank == job->ranks.count)
			array_append(&job->ranks, (struct rank_use){ .rank = process->rank,
								     .host = process->host });
	}
	hash_map_free(&numbers);
	return true;
}

static void add_time(struct hash_map *times, uint32_t rank, uint32_t context, uint64_t time)
{
	if (rank != NONE && context != NONE)
		add_to_map(times, rank, context, time);
}

/** These sleep for long, until the launcher and all other ranks have answered. */
static bool starts_or_ends_mpi(const struct run *run, uint32_t call)
{
	const char *name = call == NONE ? "" : name_of(run, call);
	return strcasestr(name, "mpi_init") || strcasestr(name, "mpi_finalize");
}

/** A blocked thread gives no stack, so the samples before and after must tell where it was. */
static void settle_blocks(struct state *job, uint32_t location, uint32_t next_call)
{
	struct rank_thread *thread = &job->threads[location];
	uint64_t all = thread->short_blocks + thread->long_blocks, inside = 0;
	bool is_between = next_call != NONE && next_call == thread->last_call;
	if (all && (is_between || starts_or_ends_mpi(job->run, next_call) ||
		    starts_or_ends_mpi(job->run, thread->last_call)))
		inside = all;
	else if (next_call != NONE || thread->last_call != NONE)
		inside = thread->short_blocks;
	thread->short_blocks = thread->long_blocks = 0;
	thread->last_call = next_call;
	/* Others sleep all along, as do MPI's own threads and a script that waits for the rank. */
	if (!thread->calls_mpi)
		return;
	thread->communication += inside;
	thread->blocked += all - inside;
	job->run->threads[location].blocked_in_mpi += inside;
	add_time(&job->blocked, thread->rank, thread->last_sample, all - inside);
}

static void on_sample(struct state *job, const struct event *event)
{
	struct run *run = job->run;
	struct rank_thread *thread = &job->threads[event->location];
	const struct current_sample *sample = &run->sample;
	if (sample->is_tracers)
		return;
	uint32_t call = mpi_call_of(run, event->id);
	/* Kernel time, too, belongs where the samples before and after it agree. */
	bool agrees = call == thread->last_call;
	uint64_t time = sample->time + (agrees ? sample->missed : 0);
	settle_blocks(job, event->location, call);
	if (call != NONE) {
		thread->calls_mpi |=
			is_mpi_interface(&run->trace->regions.items[region_of(run, call)]);
		thread->communication += time;
		job->mpi_time += time;
	} else if (sample->waits) {
		return;
	} else if (run->threads[event->location].is_listed) {
		thread->work += time;
		add_time(&job->work, thread->rank, event->id, time);
	}
	thread->last_sample = event->id;
}

static void on_enter_or_leave(struct state *job, const struct event *event)
{
	if (kind_of(job->run, event->id) != REGION_BLOCKED)
		return;
	struct rank_thread *thread = &job->threads[event->location];
	uint64_t time = event->time - thread->blocked_since;
	thread->blocked_since = event->time;
	if (event->kind == EVENT_ENTER)
		thread->is_in_openmp_wait = job->run->threads[event->location].waits_in_openmp;
	else if (!thread->is_in_openmp_wait && time > LONGEST_POLL)
		thread->long_blocks += time;
	else if (!thread->is_in_openmp_wait)
		thread->short_blocks += time;
}

static void on_begin_or_end(struct state *job, const struct event *event)
{
	struct run *run = job->run;
	const struct rank_thread *thread = &job->threads[event->location];
	settle_blocks(job, event->location, NONE);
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
	use->communication += thread->communication;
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
		sum.communication += use->communication;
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
	add_finding(run, &slow_rank_kind, cost, extra.source,
		    "Rank %d%s%s needed %s outside MPI; the other ranks needed %s on average, and "
		    "spent %s in MPI. It %s %s longer than they did %s.",
		    slow->rank, *slow->host ? " on " : "", slow->host, say_time(slow->load).text,
		    say_time(usual).text,
		    say_time((sum.communication - slow->communication) / others).text,
		    blocks ? "slept or waited" : "computed", say_time(extra.amount).text,
		    blocks ? "after this line, where it was last sampled" : "at this line");
	run->findings.items[run->findings.count - 1].rank = slow->rank;
}

static void finish(struct state *job)
{
	/* Without samples of a clock, a rank that spins in MPI looks like one that works. */
	if (!job->run->samples || !is_time(job->run->measure))
		job->ranks.count = 0;
	find_slow_rank(job);
	array_keep_if(use, &job->ranks, use->threads);
	array_sort(&job->ranks, compare_ranks);
}

static void describe_mpi_time(struct row *row, const void *item)
{
	row_field(row, "mpi_time", AS_TIME(*(const uint64_t *)item));
}

static void describe(struct row *row, const void *item)
{
	const struct rank_use *use = item;
	row_detail(row, "rank", "Rank", AS_COUNT((uint64_t)use->rank));
	row_detail(row, "host", "Host", AS_STRING(use->host));
	row_column(row, "load", "Load", 9, AS_TIME(use->load));
	row_column(row, "work", "Work", 9, AS_TIME(use->work));
	row_column(row, "communication", "In MPI", 9, AS_TIME(use->communication));
	row_column(row, "blocked", "Blocked", 9, AS_TIME(use->blocked));
	row_column(row, "preempted", "Preempted", 9, AS_TIME(use->preempted));
	row_detail(row, "time", "Lifetime", AS_TIME(use->time));
	row_detail(row, "threads", "Threads", AS_COUNT(use->threads));
	row->label.before = row_text(row, "%d%s%s", use->rank, *use->host ? " on " : "", use->host);
}

static void add_tables(struct state *job, struct run *run)
{
	add_record(run, NULL, &job->mpi_time, describe_mpi_time);
	struct table *table = add_table(run, "ranks", "Ranks", &job->ranks, describe);
	table->text_rows = MOST_RANKS;
	table->text_order = offsetof(struct rank_use, load);
	if (table->count > MOST_RANKS)
		table->text_title = "Ranks, the slowest first";
	if (table->count)
		table_add_note(table, "Load is the busiest thread's time outside MPI; the rest are "
				      "sums over threads.");
}

const struct analysis ranks_analysis = {
	.state_size = sizeof(struct state),
	.init = init,
	.on = { [EVENT_BEGIN] = on_begin_or_end,
		[EVENT_END] = on_begin_or_end,
		[EVENT_ENTER] = on_enter_or_leave,
		[EVENT_LEAVE] = on_enter_or_leave,
		[EVENT_SAMPLE] = on_sample },
	.finish = finish,
	.add_tables = add_tables,
};

uint64_t mpi_time_of(const struct run *run)
{
	return run_state(run, &ranks_analysis)->mpi_time;
}
