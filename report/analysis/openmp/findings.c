/* The efficiencies of OpenMP, and what is wrong with its use. */
#include "report/analysis/core/findings.h"
#include "report/analysis/core/scopes.h"
#include "report/analysis/core/short_names.h"
#include "report/analysis/core/user_code.h"
#include "report/analysis/openmp/state.h"
#include "report/analysis/wall_clock.h"

/* Below this, work is of the order of a barrier, or of making and scheduling a task. */
#define FINE_WORK (20 * NS_PER_US)
#define FINE_TASK (5 * NS_PER_US)
/* The runtime's work for a task, where no samples show it. */
#define TASK_COST NS_PER_US
#define MANY_PIECES 1000

static const struct finding_kind fine_tasks_kind = {
	.name = "fine_tasks",
	.title = "Tasks too fine",
	.advice = "Give each task more work, with a cutoff or a larger grainsize.",
	.adds_up = true,
};

static const struct finding_kind fine_regions_kind = {
	.name = "fine_regions",
	.title = "Parallel region too fine",
	.advice = "Parallelize an outer loop, so that threads do more work between two barriers.",
	.adds_up = true,
};

static const struct finding_kind dynamic_imbalance_kind = {
	.name = "load_imbalance",
	.title = "Load imbalance",
	.advice = "The threads take work as they become free, but some pieces are too large: make "
		  "the chunks or tasks smaller, or start the largest first.",
	.adds_up = true,
};

static const struct finding_kind load_imbalance_kind = {
	.name = "load_imbalance",
	.title = "Load imbalance",
	.advice = "Share the work more evenly, for a loop with schedule(dynamic) or "
		  "schedule(guided).",
	.adds_up = true,
};

static const struct finding_kind lock_contention_kind = {
	.name = "lock_contention",
	.title = "Lock contention",
	.advice = "Do less while holding the lock, or replace it with a reduction or data for each "
		  "thread.",
	.adds_up = true,
};

static const struct finding_kind serial_code_kind = {
	.name = "serial_code",
	.title = "Serial code",
	.advice = "Parallelize or shorten this code: more threads cannot speed it up.",
};

/** Whether a thread is in a parallel region whose events are missing. */
static bool is_below_fork(const struct run *run, uint32_t context)
{
	static const char *const forks[] = { "__kmpc_fork_call*", "GOMP_parallel*" };
	for (; context != NONE; context = run->trace->contexts.items[context].parent) {
		if (kind_of(run, context) == REGION_PARALLEL ||
		    matches_any(name_of(run, context), forks, COUNT_OF(forks)))
			return true;
	}
	return false;
}

/** Like time in MPI, theirs is no serial code, and is not known to be efficient either. */
static void set_lost_regions_aside(struct state *openmp)
{
	struct hash_map serial = { 0 };
	hash_map_for_each (entry, &openmp->serial_samples) {
		if (is_below_fork(openmp->run, (uint32_t)entry->key[1]))
			openmp->threads[entry->key[0]].unjudged += entry->value;
		else
			hash_map_put(&serial, entry->key[0], entry->key[1], entry->value);
	}
	hash_map_free(&openmp->serial_samples);
	openmp->serial_samples = serial;
}

static void sum_processes(struct state *openmp)
{
	struct run *run = openmp->run;
	struct openmp_results *results = &openmp->results;
	for (size_t i = 0; i < run->trace->locations.count; i++) {
		const struct openmp_thread *thread = &openmp->threads[i];
		if (thread->has_forked && !run->threads[i].is_worker)
			thread->process->unjudged += thread->unjudged +

						     run->threads[i].time_in[THREAD_NOT_RECORDED];
	}
	for (size_t i = 0; i < run->trace->processes.count; i++) {
		struct openmp_process *process = &openmp->processes[i];
		if (!process->inside)
			continue;
		process->serial_time += excess(process->end, process->serial_since);
		process->serial_time = excess(process->serial_time, process->folded_time);
		uint64_t preempted =
			min_u64(excess(process->serial_preempted, process->folded_preempted),
				process->serial_time);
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

static void sum_regions(struct state *openmp)
{
	struct openmp_results *results = &openmp->results;
	for (size_t i = 0; i < openmp->run->trace->regions.count; i++) {
		struct construct *construct = &openmp->constructs[i];
		struct parallel_region *sums = &construct->sums;
		if (!sums->instances)
			continue;
		sums->name = openmp->run->trace->regions.items[i].name;
		sums->source = user_source(openmp->run, construct->context - 1);
		array_append(&results->regions, *sums);
		results->times.useful += sums->times.useful;
		results->times.imbalance += sums->times.imbalance;
		results->times.least_idle += sums->times.least_idle;
		results->barrier_wait += sums->barrier_wait;
		results->lock_wait += sums->lock_wait;
	}
	results->times.useful = excess(results->times.useful, openmp->nested_time);
	array_sort_by(&results->regions, time);
}

static void list_waits(struct state *openmp, const char *kind, const context_amounts *blame)
{
	line_amounts lines = sum_by_user_line(openmp->run, blame);
	array_for_each (line, &lines)
		array_append(&openmp->results.waits, (struct wait){ .kind = kind,
								    .source = line->source,
								    .time = line->amount });
	array_free(&lines);
	array_sort_by(&openmp->results.waits, time);
}

/** Processes run side by side, so a sum over them costs the run only its mean. */
static uint64_t per_process(const struct state *openmp, uint64_t sum)
{
	uint64_t spans = 0;
	for (size_t i = 0; i < openmp->run->trace->processes.count; i++) {
		const struct openmp_process *process = &openmp->processes[i];
		spans += process->inside ? process->end - process->begin : 0;
	}
	uint64_t whole = recorded_time(openmp->run);
	return spans > whole ? scale(sum, ratio(whole, spans, 1)) : sum;
}

/** The samples inside a parallel region in which its runtime works rather than waits. */
static uint64_t time_in_runtime(const struct run *run, uint32_t region)
{
	const context_amounts *times = wall_times_of(run);
	uint64_t time = 0;
	for (uint32_t i = 0; i < times->count; i++) {
		uint32_t parallel = times->items[i] ? scope_of_kind(run, i, REGION_PARALLEL) : NONE;
		if (parallel == NONE || region_of(run, parallel) != region)
			continue;
		/* The runtime calls malloc for each task. */
		uint32_t frame = i;
		while (is_in_runtime(run, frame) && frame != parallel &&
		       !is_openmp_runtime(run, frame))
			frame = parent_context(run, frame);
		time += is_openmp_runtime(run, frame) ? times->items[i] : 0;
	}
	return time;
}

static void find_fine_tasks(struct state *openmp, const struct construct *task)
{
	if (task->tasks < MANY_PIECES || !task->parallel ||
	    task->task_time / task->tasks >= FINE_TASK)
		return;
	struct construct *parallel = &openmp->constructs[task->parallel - 1];
	uint64_t explained = task->tasks * FINE_WORK;
	uint64_t overhead =
		wall_times_of(openmp->run)->count
			? time_in_runtime(openmp->run, task->parallel - 1)
			: per_process(openmp,
				      task->tasks * TASK_COST / max_u64(parallel->sums.threads, 1));
	uint64_t cost = overhead + per_process(openmp, min_u64(parallel->mean_idle, explained));
	parallel->has_fine_tasks |= explained >= parallel->step_imbalance;
	add_finding(openmp->run, &fine_tasks_kind,
		    min_u64(cost, per_process(openmp, parallel->sums.time)),
		    user_source(openmp->run, task->context - 1),
		    "%s tasks worked for %s each on average. The cost is the idle time of their "
		    "team, and about %s for making and scheduling them.",
		    say_count(task->tasks).text, say_time(task->task_time / task->tasks).text,
		    say_time(overhead).text);
}

/** The line inside a parallel region that its barriers waited for most. */
static struct line_amount awaited_in(struct state *openmp, uint32_t region)
{
	const struct trace *trace = openmp->run->trace;
	const context_amounts *blame = &openmp->barrier_blame;
	AUTO_FREE bool *is_inside = xcalloc(blame->count + 1, sizeof(bool));
	context_amounts inside = { 0 };
	for (uint32_t i = 0; i < blame->count; i++) {
		const struct context *context = &trace->contexts.items[i];
		bool is_below = context->parent != NONE && is_inside[context->parent];
		is_inside[i] = is_below || context->region == region;
		if (is_below)
			add_to_context(&inside, i, blame->items[i]);
	}
	struct line_amount largest = largest_user_line(openmp->run, &inside);
	array_free(&inside);
	return largest;
}

static void find_parallel_faults(struct state *openmp, uint32_t region)
{
	const struct construct *construct = &openmp->constructs[region];
	const struct parallel_region *sums = &construct->sums;
	if (sums->threads < 2 || construct->has_fine_tasks)
		return;
	if (construct->steps >= MANY_PIECES &&
	    construct->mean_work / construct->steps < FINE_WORK) {
		add_finding(
			openmp->run, &fine_regions_kind, per_process(openmp, construct->mean_idle),
			sums->source,
			"The threads met at %s barriers in %s run%s of this region. Each time they "
			"worked for %s and waited for %s.",
			say_count(construct->steps).text, say_count(sums->instances).text,
			plural(sums->instances),
			say_time(construct->mean_work / construct->steps).text,
			say_time(construct->mean_idle / construct->steps).text);
		return;
	}
	uint64_t cost = per_process(openmp, construct->step_imbalance);
	/* Equal work varies by some percent with caches and clock rates. */
	if (construct->step_imbalance < construct->mean_work / 8)
		return;
	struct line_amount awaited = { .source = UNKNOWN_SOURCE };
	if (is_worth_finding(openmp->run, cost))
		awaited = awaited_in(openmp, region);
	AUTO_FREE char *code = describe_source(awaited.source);
	AUTO_FREE char *remark = xasprintf(" The others waited longest for %s.", code);
	bool is_dynamic = construct->dynamic_imbalance > construct->step_imbalance / 2;
	add_finding(openmp->run, is_dynamic ? &dynamic_imbalance_kind : &load_imbalance_kind, cost,
		    sums->source,
		    "The busiest of %u threads worked for %s, the average one for %s.%s",
		    sums->threads, say_time(construct->mean_work + construct->step_imbalance).text,
		    say_time(construct->mean_work).text, awaited.amount ? remark : "");
}

static void find_lock_contention(struct state *openmp)
{
	line_amounts lines = sum_by_user_line(openmp->run, &openmp->lock_cost);
	array_for_each (line, &lines)
		add_finding(
			openmp->run, &lock_contention_kind, per_process(openmp, line->amount),
			line->source,
			"While the lock was held here, each thread of the team waited for it for "
			"%s on average.",
			say_time(per_process(openmp, line->amount)).text);
	array_free(&lines);
}

static uint64_t idle_share(uint64_t serial_time, uint32_t threads)
{
	return threads ? serial_time / threads * (threads - 1) : 0;
}

static uint64_t all_serial_time(const struct state *openmp)
{
	uint64_t serial = 0;
	for (size_t i = 0; i < openmp->run->trace->processes.count; i++)
		serial += openmp->processes[i].serial_time;
	return serial;
}

static void find_serial_code_by_samples(struct state *openmp)
{
	context_amounts times = { 0 };
	uint64_t time = 0, cost = 0;
	hash_map_for_each (entry, &openmp->serial_samples) {
		const struct openmp_thread *thread = &openmp->threads[entry->key[0]];
		if (!thread->has_forked || openmp->run->threads[entry->key[0]].is_worker)
			continue;
		add_to_context(&times, (uint32_t)entry->key[1], entry->value);
		time += entry->value;
		cost += idle_share(entry->value, thread->process->most_members);
	}
	struct line_amount largest = largest_user_line(openmp->run, &times);
	array_free(&times);
	double share = ratio(largest.amount, time, 0);
	/* A writer that is far behind cannot tell which folded region a sample lay in. */
	if (openmp->folded && time > all_serial_time(openmp)) {
		cost = scale(cost, ratio(all_serial_time(openmp), time, 0));
		time = all_serial_time(openmp);
	}
	add_finding(openmp->run, &serial_code_kind, per_process(openmp, cost), largest.source,
		    "One thread computed for %s outside the parallel regions while the others had "
		    "nothing to do; %s of that was here.",
		    say_time(per_process(openmp, time)).text, say_share(share).text);
}

static void find_serial_code_by_gaps(struct state *openmp)
{
	const struct construct *constructs = openmp->constructs, *next = NULL;
	for (size_t i = 0; i < openmp->run->trace->regions.count; i++)
		if (constructs[i].serial_before > (next ? next->serial_before : 0))
			next = &constructs[i];
	if (!next)
		return;
	/* The gaps between two events also hold the folded instances. */
	uint64_t most = openmp->folded ? all_serial_time(openmp) : UINT64_MAX;
	uint64_t time = per_process(openmp, min_u64(next->serial_before, most));
	add_finding(openmp->run, &serial_code_kind, idle_share(time, next->sums.threads),
		    next->sums.source,
		    "One thread ran alone for %s before this parallel region. The trace has no "
		    "samples of a clock that would say where.",
		    say_time(time).text);
}

void openmp_finish(struct state *openmp)
{
	struct run *run = openmp->run;
	if (openmp->folded)
		folded_finish(openmp);
	set_lost_regions_aside(openmp);
	sum_processes(openmp);
	sum_regions(openmp);
	openmp->results.team_delay = per_process(openmp, openmp->stalled);
	openmp->results.wake_delay = per_process(openmp, openmp->wake_delay);
	list_waits(openmp, "barrier", &openmp->barrier_blame);
	list_waits(openmp, "lock", &openmp->lock_blame);
	for (size_t i = 0; i < run->trace->regions.count; i++)
		find_fine_tasks(openmp, &openmp->constructs[i]);
	for (uint32_t i = 0; i < run->trace->regions.count; i++)
		find_parallel_faults(openmp, i);
	find_lock_contention(openmp);
	if (run->samples && is_time(run->measure))
		find_serial_code_by_samples(openmp);
	else
		find_serial_code_by_gaps(openmp);
}
