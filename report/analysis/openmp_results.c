/* The efficiencies of OpenMP, and what is wrong with its use. */
#include "report/analysis/openmp.h"
#include "report/analysis/units.h"

/* Below this, work is of the order of a barrier, or of making and scheduling a task. */
#define FINE_WORK (20 * NS_PER_US)
#define FINE_TASK (5 * NS_PER_US)
/* The runtime's work for a task looks like the program's own, so it is estimated. */
#define TASK_COST NS_PER_US
enum {
	MANY_PIECES = 1000
};

/** Whether a thread is in a parallel region whose events are missing. */
static bool is_below_fork(const struct analysis *analysis, uint32_t context)
{
	static const char *const forks[] = { "__kmpc_fork_call*", "GOMP_parallel*" };
	for (; context != NONE; context = analysis->trace->contexts.items[context].parent) {
		if (kind_of(analysis, context) == REGION_PARALLEL ||
		    matches_any(name_of(analysis, context), forks, COUNT_OF(forks)))
			return true;
	}
	return false;
}

/** Like time in MPI, theirs is no serial code, and is not known to be efficient either. */
static void set_lost_regions_aside(struct analysis *analysis)
{
	struct openmp *openmp = analysis->teams;
	struct hash_map serial = { 0 };
	hash_map_for_each (entry, &openmp->serial_samples) {
		if (is_below_fork(analysis, (uint32_t)entry->key[1]))
			openmp->threads[entry->key[0]].unjudged += entry->value;
		else
			hash_map_put(&serial, entry->key[0], entry->key[1], entry->value);
	}
	hash_map_free(&openmp->serial_samples);
	openmp->serial_samples = serial;
}

static void sum_processes(struct analysis *analysis)
{
	struct openmp_results *results = &analysis->openmp;
	for (size_t i = 0; i < analysis->trace->locations.count; i++) {
		const struct openmp_thread *thread = &analysis->teams->threads[i];
		if (thread->has_forked && !thread->is_worker)
			thread->process->unjudged +=
				thread->unjudged + analysis->threads[i].blocked_in_mpi +
				analysis->threads[i].time_in[THREAD_NOT_RECORDED];
	}
	for (size_t i = 0; i < analysis->trace->processes.count; i++) {
		struct openmp_process *process = &analysis->teams->processes[i];
		if (!process->inside)
			continue;
		process->serial_time += excess(process->end, process->serial_since);
		uint64_t preempted = min_u64(process->serial_preempted, process->serial_time);
		process->serial_time -= preempted;
		/* Communication is no matter of OpenMP, so it counts neither for nor against. */
		uint64_t in_mpi = min_u64(process->unjudged, process->serial_time);
		process->serial_time -= in_mpi;
		uint64_t work = process->has_forked ? process->serial_time : 0;
		uint64_t whole = (process->end - process->begin - preempted - in_mpi) *
				 process->most_members;
		results->threads += process->most_members;
		results->preempted += preempted * process->most_members;
		results->times.useful += work;
		results->times.outside += excess(whole, process->inside + work);
	}
}

static int compare_regions(const void *a, const void *b)
{
	return descending(((const struct parallel_region *)a)->time,
			  ((const struct parallel_region *)b)->time);
}

static void sum_regions(struct analysis *analysis)
{
	struct openmp_results *results = &analysis->openmp;
	for (size_t i = 0; i < analysis->trace->regions.count; i++) {
		struct construct *construct = &analysis->teams->constructs[i];
		struct parallel_region *sums = &construct->sums;
		if (!sums->instances)
			continue;
		sums->name = analysis->trace->regions.items[i].name;
		sums->place = users_place(analysis, construct->context - 1);
		array_append(&results->regions, *sums);
		results->times.useful += sums->times.useful;
		results->times.imbalance += sums->times.imbalance;
		results->times.least_idle += sums->times.least_idle;
		results->barrier_wait += sums->barrier_wait;
		results->lock_wait += sums->lock_wait;
	}
	results->times.useful = excess(results->times.useful, analysis->teams->nested_time);
	array_sort(&results->regions, compare_regions);
}

static int compare_waits(const void *a, const void *b)
{
	return descending(((const struct wait *)a)->time, ((const struct wait *)b)->time);
}

static void list_waits(struct analysis *analysis, const char *kind, const tally *blame)
{
	charges lines = charge_users_lines(analysis, blame);
	array_for_each (line, &lines)
		array_append(&analysis->openmp.waits,
			     (struct wait){ kind, line->place, line->amount });
	array_free(&lines);
	array_sort(&analysis->openmp.waits, compare_waits);
}

/** Processes run side by side, so a sum over them costs the run only its mean. */
static uint64_t per_process(const struct analysis *analysis, uint64_t sum)
{
	uint64_t spans = 0;
	for (size_t i = 0; i < analysis->trace->processes.count; i++) {
		const struct openmp_process *process = &analysis->teams->processes[i];
		spans += process->inside ? process->end - process->begin : 0;
	}
	uint64_t run = recorded_time(analysis);
	return spans > run ? scale(sum, ratio(run, spans, 1)) : sum;
}

static void find_fine_tasks(struct analysis *analysis, const struct construct *task)
{
	if (task->tasks < MANY_PIECES || !task->parallel ||
	    task->task_time / task->tasks >= FINE_TASK)
		return;
	struct construct *parallel = &analysis->teams->constructs[task->parallel - 1];
	uint64_t explained = task->tasks * FINE_WORK;
	uint64_t cost = task->tasks * TASK_COST / max_u64(parallel->sums.threads, 1) +
			min_u64(parallel->mean_idle, explained);
	parallel->has_fine_tasks |= explained >= parallel->step_imbalance;
	add_finding(analysis, FINDING_FINE_TASKS,
		    per_process(analysis, min_u64(cost, parallel->sums.time)),
		    users_place(analysis, task->context - 1),
		    "%s tasks worked for %s each on average. The cost is the idle time of their "
		    "team, and an estimated %s for making and scheduling each.",
		    say_count(task->tasks).text, say_time(task->task_time / task->tasks).text,
		    say_time(TASK_COST).text);
}

/** The line inside a parallel region that its barriers waited for most. */
static struct charge awaited_in(struct analysis *analysis, uint32_t region)
{
	const struct trace *trace = analysis->trace;
	const tally *blame = &analysis->teams->barrier_blame;
	AUTO_FREE bool *is_inside = xcalloc(blame->count + 1, sizeof(bool));
	tally inside = { 0 };
	for (uint32_t i = 0; i < blame->count; i++) {
		const struct context *context = &trace->contexts.items[i];
		bool is_below = context->parent != NONE && is_inside[context->parent];
		is_inside[i] = is_below || context->region == region;
		if (is_below)
			tally_add(&inside, i, blame->items[i]);
	}
	struct charge largest = largest_charge(analysis, &inside);
	array_free(&inside);
	return largest;
}

static void judge_parallel(struct analysis *analysis, uint32_t region)
{
	const struct construct *construct = &analysis->teams->constructs[region];
	const struct parallel_region *sums = &construct->sums;
	if (sums->threads < 2 || construct->has_fine_tasks)
		return;
	if (construct->steps >= MANY_PIECES &&
	    construct->mean_work / construct->steps < FINE_WORK) {
		add_finding(
			analysis, FINDING_FINE_REGIONS, per_process(analysis, construct->mean_idle),
			sums->place,
			"The threads met at %s barriers in %s run%s of this region. Each time they "
			"worked for %s and waited for %s.",
			say_count(construct->steps).text, say_count(sums->instances).text,
			plural(sums->instances),
			say_time(construct->mean_work / construct->steps).text,
			say_time(construct->mean_idle / construct->steps).text);
		return;
	}
	uint64_t cost = per_process(analysis, construct->step_imbalance);
	/* Equal work varies by some percent with caches and clock rates. */
	if (!is_worth_finding(analysis, cost) ||
	    construct->step_imbalance < construct->mean_work / 8)
		return;
	struct charge awaited = awaited_in(analysis, region);
	AUTO_FREE char *code = describe_place(awaited.place);
	bool is_dynamic = construct->dynamic_imbalance > construct->step_imbalance / 2;
	add_finding(analysis, is_dynamic ? FINDING_DYNAMIC_IMBALANCE : FINDING_LOAD_IMBALANCE, cost,
		    sums->place,
		    "The busiest of %u threads worked for %s, the average one for %s.%s%s%s",
		    sums->threads, say_time(construct->mean_work + construct->step_imbalance).text,
		    say_time(construct->mean_work).text,
		    awaited.amount ? " The others waited longest for " : "",
		    awaited.amount ? code : "", awaited.amount ? "." : "");
}

static void find_lock_contention(struct analysis *analysis)
{
	charges lines = charge_users_lines(analysis, &analysis->teams->lock_cost);
	array_for_each (line, &lines)
		add_finding(
			analysis, FINDING_LOCK_CONTENTION, per_process(analysis, line->amount),
			line->place,
			"While the lock was held here, each thread of the team waited for it for "
			"%s on average.",
			say_time(per_process(analysis, line->amount)).text);
	array_free(&lines);
}

static uint64_t idle_share(uint64_t serial_time, uint32_t threads)
{
	return threads ? serial_time / threads * (threads - 1) : 0;
}

static void find_serial_code_by_samples(struct analysis *analysis)
{
	const struct openmp *openmp = analysis->teams;
	tally times = { 0 };
	uint64_t time = 0, cost = 0;
	hash_map_for_each (entry, &openmp->serial_samples) {
		const struct openmp_thread *thread = &openmp->threads[entry->key[0]];
		if (!thread->has_forked || thread->is_worker)
			continue;
		tally_add(&times, (uint32_t)entry->key[1], entry->value);
		time += entry->value;
		cost += idle_share(entry->value, thread->process->most_members);
	}
	struct charge largest = largest_charge(analysis, &times);
	array_free(&times);
	add_finding(analysis, FINDING_SERIAL_CODE, per_process(analysis, cost), largest.place,
		    "One thread computed for %s outside the parallel regions while the others had "
		    "nothing to do; %s of that was here.",
		    say_time(per_process(analysis, time)).text,
		    say_share(ratio(largest.amount, time, 0)).text);
}

static void find_serial_code_by_gaps(struct analysis *analysis)
{
	const struct construct *constructs = analysis->teams->constructs, *next = NULL;
	for (size_t i = 0; i < analysis->trace->regions.count; i++)
		if (constructs[i].serial_before > (next ? next->serial_before : 0))
			next = &constructs[i];
	if (!next)
		return;
	uint64_t time = per_process(analysis, next->serial_before);
	add_finding(analysis, FINDING_SERIAL_CODE, idle_share(time, next->sums.threads),
		    next->sums.place,
		    "One thread ran alone for %s before this parallel region. The trace has no "
		    "samples of a clock that would say where.",
		    say_time(time).text);
}

void openmp_finish(struct analysis *analysis)
{
	set_lost_regions_aside(analysis);
	sum_processes(analysis);
	sum_regions(analysis);
	analysis->team_delay = per_process(analysis, analysis->teams->stalled);
	analysis->wake_delay = per_process(analysis, analysis->teams->wake_delay);
	list_waits(analysis, "barrier", &analysis->teams->barrier_blame);
	list_waits(analysis, "lock", &analysis->teams->lock_blame);
	for (size_t i = 0; i < analysis->trace->regions.count; i++)
		find_fine_tasks(analysis, &analysis->teams->constructs[i]);
	for (uint32_t i = 0; i < analysis->trace->regions.count; i++)
		judge_parallel(analysis, i);
	find_lock_contention(analysis);
	if (analysis_has_samples(analysis) && is_time(analysis->measure))
		find_serial_code_by_samples(analysis);
	else
		find_serial_code_by_gaps(analysis);
}
