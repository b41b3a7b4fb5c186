/*
 * Divides the run's wall-clock time into parts that add up to it.
 *
 * Each moment is shared equally among the threads that are busy then: those that run, are ready to,
 * or wait in OpenMP, MPI or for a file or device. A thread that waits for anything else, or is idle
 * between parallel regions, delays nobody. A moment is blocked only if no thread is busy.
 */
#include "report/analysis/wall_clock.h"

#include <math.h>

#include "base/strings.h"
#include "report/analysis/core/scopes.h"
#include "report/analysis/core/wait_reasons.h"
#include "report/analysis/cpu_time.h"

enum part {
	PART_COMPUTING, /**< Until the end, this is all running time. The samples then divide it. */
	PART_OPENMP,
	PART_MPI,
	PART_IO,
	PART_ACCELERATOR,
	PART_KERNEL,
	PART_BLOCKED,
	PART_PREEMPTED,
	PART_TRACER,
	PART_UNKNOWN,
	PARTS,
};

static const struct {
	const char *key, *meaning;
} part_names[PARTS] = {
	[PART_COMPUTING] = { "computing", "computing" },
	[PART_OPENMP] = { "openmp", "OpenMP: barriers, locks and its runtime" },
	[PART_MPI] = { "mpi", "MPI" },
	[PART_IO] = { "io", "I/O calls" },
	[PART_ACCELERATOR] = { "accelerator", "calls to an accelerator" },
	[PART_KERNEL] = { "kernel", "kernel: page faults and other system calls" },
	[PART_BLOCKED] = { "blocked", "blocked: all threads sleep or wait" },
	[PART_PREEMPTED] = { "preempted", "preempted: ready, but without a CPU" },
	[PART_TRACER] = { "tracer", "lo2s itself" },
	[PART_UNKNOWN] = { "unknown", "not sampled, or not recorded" },
};

/** The text gives shares in tenths of a percent. */
#define STEPS 1000

struct sharing_thread {
	enum part part;
	/* What it does while it runs is known only from its last sample, as regions may be folded.
	 */
	bool is_idle_worker, waits;
	bool exists, is_busy, works; /**< As it is counted now. */
};

struct share {
	enum part part;
	uint64_t time;
	uint64_t steps, remainder;
};

struct state {
	struct run *run;
	struct sharing_thread *threads; /**< By location. */
	uint64_t since;
	uint32_t busy_in[PARTS], busy, working, existing;
	double time[PARTS];

	/* Times of samples, each divided by the number of threads that it shares its moment with.
	 */
	double sampled[PARTS];
	context_amounts shared, worked;
	/** CPU time with and without that division: of all samples, and of the gaps between them.
	 */
	struct {
		double shared, whole;
	} samples, gaps;
	double blocked_beside_others; /**< It is folded, so the others may have been blocked too. */

	bool is_known;
	ARRAY(struct share) shares;
};

static bool init(struct state *wall, struct run *run)
{
	wall->run = run;
	wall->threads = THREAD_ARRAY(run, struct sharing_thread);
	return run->trace->sample_is_timed;
}

static void advance(struct state *wall)
{
	double time = (double)excess(wall->run->now, wall->since);
	wall->since = max_u64(wall->since, wall->run->now);
	if (!wall->busy) {
		wall->time[PART_BLOCKED] += wall->existing ? time : 0;
		return;
	}
	time /= wall->busy;
	for (enum part part = 0; part < PARTS; part++)
		wall->time[part] += time * wall->busy_in[part];
}

static void count_thread(struct state *wall, const struct sharing_thread *thread, int sign)
{
	wall->existing += (uint32_t)(sign * thread->exists);
	wall->working += (uint32_t)(sign * thread->works);
	wall->busy += (uint32_t)(sign * thread->is_busy);
	wall->busy_in[thread->part] += (uint32_t)(sign * thread->is_busy);
}

static void set_part(struct state *wall, uint32_t location, enum part part)
{
	const struct thread *known = &wall->run->threads[location];
	if (!known->is_listed)
		return;
	struct sharing_thread *thread = &wall->threads[location];
	advance(wall);
	count_thread(wall, thread, -1);
	thread->part = part;
	thread->exists = known->state != THREAD_ABSENT;
	thread->is_busy = thread->exists && part != PART_BLOCKED && !thread->is_idle_worker;
	thread->works = thread->is_busy && part == PART_COMPUTING && !thread->waits;
	count_thread(wall, thread, 1);
}

static void on_begin_or_end(struct state *wall, const struct event *event)
{
	set_part(wall, event->location, PART_COMPUTING);
}

/** @return PART_COMPUTING for a context that is in no recorded call. */
static enum part part_of_call(struct run *run, uint32_t context)
{
	uint32_t scope = scope_at(run, context);
	if (scope == NONE)
		return PART_COMPUTING;
	if (is_in_mpi(run, context))
		return PART_MPI;
	if (kind_of(run, scope) == REGION_DEVICE_CALL)
		return PART_ACCELERATOR;
	if (kind_of(run, scope) == REGION_SYSCALL)
		return PART_KERNEL;
	return kind_of(run, scope) == REGION_IO_CALL ? PART_IO : PART_COMPUTING;
}

static enum part part_when_blocked(const struct state *wall, uint32_t location, uint32_t context)
{
	switch (wait_reason_at(wall->run, context, wall->run->threads[location].last_file)) {
	case REASON_MPI:
		return PART_MPI;
	case REASON_ACCELERATOR:
		return PART_ACCELERATOR;
	case REASON_FILE:
	case REASON_PAGE_FAULT:
		return PART_IO;
	case REASON_TRACER:
		return PART_TRACER;
	case REASON_OPENMP:
		return PART_OPENMP;
	default:
		return PART_BLOCKED;
	}
}

static bool is_idle_worker_at(const struct run *run, const struct event *event, uint32_t context)
{
	return run->threads[event->location].is_worker && deciding_scope(run, context) == NONE;
}

static void on_file(struct state *wall, const struct event *event)
{
	wall->run->threads[event->location].last_file = event->file;
}

static void on_enter(struct state *wall, const struct event *event)
{
	enum region_kind kind = kind_of(wall->run, event->id);
	if (likely(kind == REGION_IO_CALL)) {
		on_file(wall, event);
	} else if (is_off_cpu(kind)) {
		wall->threads[event->location].is_idle_worker =
			is_idle_worker_at(wall->run, event, event->id);
		set_part(wall, event->location,
			 kind == REGION_BLOCKED
				 ? part_when_blocked(wall, event->location, event->id)
				 : PART_PREEMPTED);
	} else if (kind == REGION_PAUSED || kind == REGION_NOT_RECORDED) {
		set_part(wall, event->location,
			 kind == REGION_PAUSED ? PART_BLOCKED : PART_UNKNOWN);
	}
}

static void on_leave(struct state *wall, const struct event *event)
{
	if (unlikely(wall->threads[event->location].part != PART_COMPUTING) &&
	    wall->run->threads[event->location].state == THREAD_RUNNING)
		set_part(wall, event->location, PART_COMPUTING);
}

/** The original lo2s tells only by a metric that a thread is off the CPU. */
static void on_metric(struct state *wall, const struct event *event)
{
	const struct series *series = &wall->run->trace->series.items[event->id];
	if (series->thread == NONE)
		return;
	enum thread_state state = wall->run->threads[series->thread].state;
	if (state == THREAD_RUNNING && wall->threads[series->thread].part != PART_COMPUTING)
		set_part(wall, series->thread, PART_COMPUTING);
	else if (state == THREAD_BLOCKED && wall->threads[series->thread].part == PART_COMPUTING)
		set_part(wall, series->thread, PART_BLOCKED);
}

static void on_sample(struct state *wall, const struct event *event)
{
	struct run *run = wall->run;
	struct sharing_thread *thread = &wall->threads[event->location];
	const struct current_sample *sample = &run->sample;
	if (!thread->exists)
		return;
	bool is_mpis = is_in_mpi(run, event->id);
	bool waits = sample->waits || is_mpis, is_idle = is_idle_worker_at(run, event, event->id);
	if (waits != thread->waits || is_idle != thread->is_idle_worker) {
		thread->waits = waits;
		thread->is_idle_worker = is_idle;
		set_part(wall, event->location, thread->part);
	}
	if (is_idle)
		return;
	uint64_t sharers = max_u64(wall->busy, 1);
	uint64_t time = sample->time / sharers;
	wall->samples.shared += (double)time;
	wall->samples.whole += (double)sample->time;
	wall->gaps.shared += (double)sample->missed / (double)sharers;
	wall->gaps.whole += (double)sample->missed;
	if (sample->is_tracers) {
		wall->sampled[PART_TRACER] += (double)time;
	} else if (waits) {
		wall->sampled[is_mpis ? PART_MPI : PART_OPENMP] += (double)time;
	} else {
		add_to_context(&wall->shared, event->id, time);
		add_to_context(&wall->worked, event->id, sample->time / max_u64(wall->working, 1));
	}
}

/** Folded time off the CPU has counted as running. */
static void on_totals(struct state *wall, const struct event *event)
{
	struct run *run = wall->run;
	enum region_kind kind = kind_of(run, event->id);
	const struct sharing_thread *thread = &wall->threads[event->location];
	if (!is_off_cpu(kind) || !thread->exists || is_idle_worker_at(run, event, event->id))
		return;
	uint32_t sharers = wall->busy + !thread->is_busy;
	double time = (double)event->totals->values[TOTAL_TIME] / sharers;
	enum part part = kind == REGION_BLOCKED
				 ? part_when_blocked(wall, event->location, event->id)
				 : PART_PREEMPTED;
	if (part == PART_BLOCKED && sharers > 1) {
		wall->blocked_beside_others += time;
		return;
	}
	wall->time[PART_COMPUTING] -= time;
	wall->time[part] += time;
}

static enum part part_of_sample(struct run *run, uint32_t context)
{
	enum part part = part_of_call(run, context);
	const char *binary = binary_at(run, context);
	if (part != PART_COMPUTING)
		return part;
	if (is_openmp_runtime(run, context))
		return PART_OPENMP;
	return strcmp(binary, "[kernel]") ? PART_COMPUTING : PART_KERNEL;
}

static void add_unsampled(struct state *wall)
{
	struct run *run = wall->run;
	double factor = wall->samples.whole > 0 ? wall->samples.shared / wall->samples.whole : 1;
	if (wall->gaps.whole > 0)
		factor = wall->gaps.shared / wall->gaps.whole;
	array_for_each (unsampled, unsampled_times_of(run)) {
		enum part part = part_of_call(run, unsampled->context);
		if (unsampled->waits && !unsampled->is_mpis) {
			if (deciding_scope(run, unsampled->context) == NONE)
				continue;
			part = PART_OPENMP;
		} else if (part == PART_COMPUTING) {
			part = strcmp(unsampled->name, UNSAMPLED_NAME) ? PART_KERNEL : PART_UNKNOWN;
		}
		wall->sampled[part] += factor * (double)unsampled->time;
	}
}

static void divide_running_time(struct state *wall)
{
	struct run *run = wall->run;
	for (uint32_t i = 0; i < wall->shared.count; i++)
		if (wall->shared.items[i])
			wall->sampled[part_of_sample(run, i)] += (double)wall->shared.items[i];
	add_unsampled(wall);
	double running = fmax(wall->time[PART_COMPUTING], 0), sampled = 0;
	/* Threads cannot have run for longer than their CPU time. */
	double blocked = fmin(wall->blocked_beside_others, running - (double)run->cpu_time);
	wall->time[PART_BLOCKED] += fmax(blocked, 0);
	running -= fmax(blocked, 0);
	wall->time[PART_COMPUTING] = 0;
	for (enum part part = 0; part < PARTS; part++)
		sampled += wall->sampled[part];
	for (enum part part = 0; part < PARTS && sampled > 0; part++)
		wall->time[part] += running * wall->sampled[part] / sampled;
}

/** Rounds so that the shares still add up. */
static void round_shares(struct state *wall, uint64_t whole)
{
	uint64_t left = STEPS;
	array_for_each (share, &wall->shares) {
		double steps = ratio(share->time, whole, 0) * STEPS;
		share->steps = (uint64_t)steps;
		share->remainder = scale(UINT32_MAX, steps - (double)share->steps);
		left -= share->steps;
	}
	array_sort_by(&wall->shares, remainder);
	for (size_t i = 0; i < min_u64(left, PARTS); i++)
		wall->shares.items[i].steps++;
	array_sort_by(&wall->shares, time);
}

static void finish(struct state *wall)
{
	struct run *run = wall->run;
	uint64_t whole = recorded_time(run), left = whole;
	wall->is_known = run->has_scheduling && run->listed_threads && whole;
	if (!wall->is_known) {
		wall->worked.count = 0;
		return;
	}
	divide_running_time(wall);
	wall->time[PART_BLOCKED] = fmax(wall->time[PART_BLOCKED] - (double)run->paused, 0);
	double sum = 0;
	for (enum part part = 0; part < PARTS; part++)
		sum += wall->time[part];
	/* What the parts leave is time in which no thread existed. */
	double factor = (double)whole / fmax(sum, (double)whole);
	for (enum part part = 0; part < PARTS; part++) {
		uint64_t time = min_u64((uint64_t)(wall->time[part] * factor), left);
		time = part == PARTS - 1 ? left : time;
		left -= time;
		array_append(&wall->shares, (struct share){ .part = part, .time = time });
	}
	round_shares(wall, whole);
}

static void describe_share(struct row *row, const void *item)
{
	const struct share *share = item;
	row_detail(row, NULL, "Part", AS_STRING(part_names[share->part].meaning));
	row_column(row, NULL, "Time", 9, AS_TIME(share->time));
	row_text_column(row, "share", 6, AS_SHARE((double)share->steps / STEPS));
	row_detail(row, NULL, "Share", AS_BAR((double)share->steps / STEPS));
}

static void describe_parts(struct row *row, const void *item)
{
	const struct state *wall = item;
	uint64_t times[PARTS] = { 0 };
	array_for_each (share, &wall->shares)
		times[share->part] = share->time;
	for (enum part part = 0; part < PARTS; part++)
		row_field(row, part_names[part].key,
			  value_if(wall->is_known, AS_TIME(times[part])));
}

static void add_tables(struct state *wall, struct run *run)
{
	add_record(run, "wall_clock", wall, describe_parts);
	struct table *table =
		add_table(run, NULL, "Wall-clock time", &wall->shares, describe_share);
	while (table->count && !wall->shares.items[table->count - 1].steps)
		table->count--;
	table->page_id = "wall_clock";
	table->opens_report = table->has_no_header = true;
}

const struct analysis wall_clock_analysis = {
	.state_size = sizeof(struct state),
	.init = init,
	.on = { [EVENT_BEGIN] = on_begin_or_end,
		[EVENT_END] = on_begin_or_end,
		[EVENT_ENTER] = on_enter,
		[EVENT_LEAVE] = on_leave,
		[EVENT_IO_BEGIN] = on_file,
		[EVENT_METRIC] = on_metric,
		[EVENT_SAMPLE] = on_sample,
		[EVENT_TOTALS] = on_totals },
	.finish = finish,
	.add_tables = add_tables,
};

const context_amounts *wall_times_of(const struct run *run)
{
	return &run_state(run, &wall_clock_analysis)->worked;
}

uint32_t working_threads(const struct run *run)
{
	return (uint32_t)max_u64(run_state(run, &wall_clock_analysis)->working, 1);
}

uint64_t all_blocked_time(const struct run *run)
{
	array_for_each (share, &run_state(run, &wall_clock_analysis)->shares)
		if (share->part == PART_BLOCKED)
			return share->time;
	return 0;
}
