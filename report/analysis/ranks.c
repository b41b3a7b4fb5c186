/* Divides each rank's time into work and communication, and finds the rank that others wait for. */
#include "report/analysis/topic.h"
#include "report/analysis/units.h"

/* An MPI that polls sleeps no longer than this, even with the wait for a CPU after it. */
#define LONGEST_POLL (20 * NS_PER_MS)

struct rank_thread {
	uint32_t rank; /**< An index into the results, or NONE. */
	uint32_t last_call, last_sample;
	uint64_t work, communication, blocked;
	uint64_t blocked_since;
	uint64_t short_blocks, long_blocks; /**< Since its last sample. */
	bool calls_mpi, is_in_openmp_wait;
};

struct ranking {
	struct rank_thread *threads;   /**< By location. */
	uint64_t *begins;	       /**< By rank, plus one. */
	struct hash_map work, blocked; /**< From rank and context to time. */
};

static int compare_ranks(const void *a, const void *b)
{
	return ((const struct rank_use *)a)->rank - ((const struct rank_use *)b)->rank;
}

static bool create(struct analysis *analysis)
{
	const struct trace *trace = analysis->trace;
	struct rank_results *results = &analysis->mpi;
	struct hash_map numbers = { 0 };
	struct rank_thread *threads = xcalloc(trace->locations.count + 1, sizeof(*threads));
	for (size_t i = 0; i < trace->locations.count; i++) {
		const struct process *process = process_of(trace, i);
		threads[i] = (struct rank_thread){ NONE, NONE, .last_sample = NONE };
		if (process->rank == NO_RANK)
			continue;
		if (!hash_map_get(&numbers, (uint64_t)process->rank, 0)) {
			array_append(&results->ranks,
				     (struct rank_use){ process->rank, .host = process->host });
			hash_map_put(&numbers, (uint64_t)process->rank, 0, results->ranks.count);
		}
		threads[i].rank = (uint32_t)hash_map_get(&numbers, (uint64_t)process->rank, 0) - 1;
	}
	hash_map_free(&numbers);
	if (!results->ranks.count && !has_region_kind(analysis, REGION_MPI)) {
		free(threads);
		return false;
	}
	analysis->ranking = xcalloc(1, sizeof(*analysis->ranking));
	analysis->ranking->threads = threads;
	analysis->ranking->begins = xcalloc(results->ranks.count + 1, sizeof(uint64_t));
	return true;
}

static void destroy(struct analysis *analysis)
{
	struct ranking *ranking = analysis->ranking;
	hash_map_free(&ranking->work);
	hash_map_free(&ranking->blocked);
	free(ranking->threads);
	free(ranking->begins);
	free(ranking);
	array_free(&analysis->mpi.ranks);
}

static void add_time(struct hash_map *times, uint32_t rank, uint32_t context, uint64_t time)
{
	if (rank != NONE && context != NONE)
		table_add(times, rank, context, time);
}

/** These sleep for long, until the launcher and all other ranks have answered. */
static bool starts_or_ends_mpi(const struct analysis *analysis, uint32_t call)
{
	const char *name = call == NONE ? "" : name_of(analysis, call);
	return strcasestr(name, "mpi_init") || strcasestr(name, "mpi_finalize");
}

/** A blocked thread gives no stack, so the samples before and after must tell where it was. */
static void settle_blocks(struct analysis *analysis, uint32_t location, uint32_t next_call)
{
	struct rank_thread *thread = &analysis->ranking->threads[location];
	uint64_t all = thread->short_blocks + thread->long_blocks, inside = 0;
	bool is_between = next_call != NONE && next_call == thread->last_call;
	if (all && (is_between || starts_or_ends_mpi(analysis, next_call) ||
		    starts_or_ends_mpi(analysis, thread->last_call)))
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
	analysis->threads[location].blocked_in_mpi += inside;
	add_time(&analysis->ranking->blocked, thread->rank, thread->last_sample, all - inside);
}

static void on_sample(struct analysis *analysis, const struct event *event)
{
	struct rank_thread *thread = &analysis->ranking->threads[event->location];
	const struct current_sample *sample = &analysis->sample;
	if (sample->is_tracers)
		return;
	uint32_t call = mpi_call_of(analysis, event->id);
	/* Kernel time, too, belongs where the samples before and after it agree. */
	bool agrees = call == thread->last_call;
	uint64_t time = sample->time + (agrees ? sample->missed : 0);
	settle_blocks(analysis, event->location, call);
	if (call != NONE) {
		thread->calls_mpi |= is_mpi_interface(
			&analysis->trace->regions.items[region_of(analysis, call)]);
		thread->communication += time;
		analysis->mpi.mpi_time += time;
	} else if (sample->waits) {
		return;
	} else if (analysis->threads[event->location].is_listed) {
		thread->work += time;
		add_time(&analysis->ranking->work, thread->rank, event->id, time);
	}
	thread->last_sample = event->id;
}

static void on_enter_or_leave(struct analysis *analysis, const struct event *event)
{
	if (kind_of(analysis, event->id) != REGION_BLOCKED)
		return;
	struct rank_thread *thread = &analysis->ranking->threads[event->location];
	uint64_t time = event->time - thread->blocked_since;
	thread->blocked_since = event->time;
	if (event->kind == EVENT_ENTER)
		thread->is_in_openmp_wait = analysis->threads[event->location].waits_in_openmp;
	else if (!thread->is_in_openmp_wait)
		*(time > LONGEST_POLL ? &thread->long_blocks : &thread->short_blocks) += time;
}

static void on_begin_or_end(struct analysis *analysis, const struct event *event)
{
	const struct rank_thread *thread = &analysis->ranking->threads[event->location];
	settle_blocks(analysis, event->location, NONE);
	if (thread->rank == NONE || !analysis->threads[event->location].is_listed)
		return;
	struct rank_use *use = &analysis->mpi.ranks.items[thread->rank];
	uint64_t *begin = &analysis->ranking->begins[thread->rank];
	if (!*begin)
		*begin = analysis->now + 1;
	use->time = analysis->now + 1 - *begin;
	if (event->kind == EVENT_BEGIN)
		return;
	use->threads++;
	use->work += thread->work;
	use->communication += thread->communication;
	use->blocked += thread->blocked;
	use->preempted += analysis->threads[event->location].time_in[THREAD_PREEMPTED];
	use->load = max_u64(use->load, thread->work + thread->blocked);
}

static bool is_same_place(struct place a, struct place b)
{
	return a.line == b.line &&
	       !strcmp(a.line ? a.file : a.function, a.line ? b.file : b.function);
}

/** The line at which a rank's time is most above the mean of the @p others. */
static struct charge largest_excess(struct analysis *analysis, const struct hash_map *times,
				    size_t rank, size_t others)
{
	tally own = { 0 }, rest = { 0 };
	hash_map_for_each (entry, times)
		tally_add(entry->key[0] == rank ? &own : &rest, (uint32_t)entry->key[1],
			  entry->value);
	charges lines = charge_users_lines(analysis, &own);
	charges usual = charge_users_lines(analysis, &rest);
	struct charge largest = { users_place(analysis, NONE), 0 };
	for (size_t i = 0; i < lines.count && lines.items[i].amount > largest.amount; i++) {
		struct charge line = lines.items[i];
		array_for_each (other, &usual)
			if (is_same_place(line.place, other->place))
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

static void find_slow_rank(struct analysis *analysis)
{
	const struct rank_results *results = &analysis->mpi;
	const struct rank_use *slow = NULL;
	struct rank_use sum = { 0 };
	size_t count = 0;
	array_for_each (use, &results->ranks) {
		count += use->threads != 0;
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
	if (cost < usual / (shares_cpu ? 3 : 8) || !is_worth_finding(analysis, cost))
		return;
	bool blocks = excess(slow->blocked, (sum.blocked - slow->blocked) / others) > cost / 2;
	struct charge extra = largest_excess(
		analysis, blocks ? &analysis->ranking->blocked : &analysis->ranking->work,
		(size_t)(slow - results->ranks.items), others);
	add_finding(analysis, FINDING_SLOW_RANK, cost, extra.place,
		    "Rank %d%s%s needed %s outside MPI; the other ranks needed %s on average, and "
		    "spent %s in MPI. It %s %s longer than they did %s.",
		    slow->rank, *slow->host ? " on " : "", slow->host, say_time(slow->load).text,
		    say_time(usual).text,
		    say_time((sum.communication - slow->communication) / others).text,
		    blocks ? "slept or waited" : "computed", say_time(extra.amount).text,
		    blocks ? "after this line, where it was last sampled" : "at this line");
	analysis->findings.items[analysis->findings.count - 1].rank = slow->rank;
}

static void finish(struct analysis *analysis)
{
	struct rank_results *results = &analysis->mpi;
	/* Without samples of a clock, a rank that spins in MPI looks like one that works. */
	if (!analysis_has_samples(analysis) || !is_time(analysis->measure))
		results->ranks.count = 0;
	find_slow_rank(analysis);
	size_t kept = 0;
	array_for_each (use, &results->ranks)
		if (use->threads)
			results->ranks.items[kept++] = *use;
	results->ranks.count = kept;
	array_sort(&results->ranks, compare_ranks);
}

const struct topic ranks_topic = {
	.create = create,
	.on = { [EVENT_BEGIN] = on_begin_or_end,
		[EVENT_END] = on_begin_or_end,
		[EVENT_ENTER] = on_enter_or_leave,
		[EVENT_LEAVE] = on_enter_or_leave,
		[EVENT_SAMPLE] = on_sample },
	.finish = finish,
	.destroy = destroy,
};
