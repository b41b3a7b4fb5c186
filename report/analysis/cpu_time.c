/*
 * What a sample stands for, and where the CPU time went that no sample stands for.
 *
 * A sample of a clock stands for one period. The timer also runs while a thread is in the kernel,
 * but gives an ordinary user no sample there. So the running time of a region that its samples do
 * not explain was spent in the kernel.
 */
#include "report/analysis/topic.h"

/* The first samples in our library, at its start, would make each record seem to cost more. */
#define MAX_RECORD_COST NS_PER_US
/* Taking a free lock is quicker than this. */
#define LEAST_LOCK_WAIT NS_PER_US

struct timed_thread {
	ARRAY(uint32_t) regions;     /**< The contexts that it has entered. */
	uint64_t running, preempted; /**< Its clocks at its last event. */
	uint64_t time, running_at_sample;
	uint32_t mpi_call; /**< That of its last sample, or NONE. */
	uint64_t records, record_time, sampled_in_tracer;
	uint64_t running_at_record;
};

/** Running time less that of the samples: while working, and while waiting. */
struct balance {
	int64_t time[2];
};

struct cpu_timing {
	struct timed_thread *threads;	/**< By location. */
	ARRAY(struct balance) balances; /**< By context plus one; the first is for none. */
	uint64_t running, sampled;	/**< Of all threads. */
	uint64_t tails; /**< What threads ran after the last expiry of their timers. */
};

static bool create(struct analysis *analysis)
{
	size_t count = analysis->trace->locations.count;
	struct cpu_timing *timing = analysis->timing = xcalloc(1, sizeof(*timing));
	timing->threads = xcalloc(count + 1, sizeof(*timing->threads));
	for (size_t i = 0; i < count; i++)
		timing->threads[i].mpi_call = NONE;
	return true;
}

static void destroy(struct analysis *analysis)
{
	struct cpu_timing *timing = analysis->timing;
	for (size_t i = 0; i < analysis->trace->locations.count; i++)
		array_free(&timing->threads[i].regions);
	free(timing->threads);
	array_free(&timing->balances);
	free(timing);
	array_free(&analysis->unsampled);
}

static uint32_t innermost(const struct timed_thread *thread)
{
	return thread->regions.count ? thread->regions.items[thread->regions.count - 1] : NONE;
}

static void add_to_balance(struct cpu_timing *timing, uint32_t context, bool waits, int64_t time)
{
	uint32_t index = context + 1;
	array_cover(&timing->balances, index);
	timing->balances.items[index].time[waits] += time;
}

/** Books a thread's time up to an event. */
static struct timed_thread *advance(struct analysis *analysis, const struct event *event)
{
	struct cpu_timing *timing = analysis->timing;
	struct timed_thread *timed = &timing->threads[event->location];
	struct thread *thread = &analysis->threads[event->location];
	if (event->time == timed->time || is_cpu_location(analysis, event->location))
		return timed;
	uint64_t running =
		max_u64(thread_clock(thread, THREAD_RUNNING, event->time), timed->running);
	uint64_t preempted = thread_clock(thread, THREAD_PREEMPTED, event->time);
	uint64_t ran = running - timed->running;
	uint32_t region = innermost(timed);
	add_to_balance(timing, region, thread->waits_in_openmp, (int64_t)ran);
	timing->running += ran;
	if (unlikely(region != NONE && kind_of(analysis, region) == REGION_TRACER)) {
		uint64_t waited = excess(event->time - timed->time, preempted - timed->preempted);
		thread->tracer_time += waited;
		analysis->tracer.wait_time += excess(waited, ran);
	}
	timed->running = running;
	timed->preempted = preempted;
	timed->time = event->time;
	return timed;
}

/**
 * A sample is too coarse to say what our library took between two events. Each record is therefore
 * charged the mean that its thread's samples have shown so far.
 */
static void on_record(struct analysis *analysis, const struct event *event)
{
	struct timed_thread *timed = advance(analysis, event);
	if (event->time == timed->record_time)
		return;
	timed->record_time = event->time;
	timed->records++;
	if (timed->sampled_in_tracer) {
		uint64_t cost = min_u64(timed->sampled_in_tracer / timed->records, MAX_RECORD_COST);
		analysis->threads[event->location].tracer_time +=
			min_u64(cost, timed->running - timed->running_at_record);
	}
	timed->running_at_record = timed->running;
}

static void on_enter_or_leave(struct analysis *analysis, const struct event *event)
{
	struct timed_thread *timed = advance(analysis, event);
	if (is_off_cpu(kind_of(analysis, event->id)))
		return;
	on_record(analysis, event);
	if (event->kind == EVENT_ENTER)
		array_append(&timed->regions, event->id);
	else if (timed->regions.count)
		timed->regions.count--;
}

static bool is_waiting(const struct analysis *analysis, const struct event *event,
		       const struct timed_thread *timed)
{
	uint32_t region = innermost(timed);
	if (region != NONE && kind_of(analysis, region) == REGION_LOCK_WAIT &&
	    event->time - timed->record_time < LEAST_LOCK_WAIT)
		return false;
	return analysis->threads[event->location].waits_in_openmp;
}

/** The whole periods before a sample in which its thread ran, and the timer gave no sample. */
static uint64_t missed_before(const struct timed_thread *timed, uint64_t period)
{
	uint64_t periods = (timed->running - timed->running_at_sample + period / 2) / period;
	return excess(periods, 1) * period;
}

static void on_sample(struct analysis *analysis, const struct event *event)
{
	struct cpu_timing *timing = analysis->timing;
	struct timed_thread *timed = advance(analysis, event);
	struct current_sample *sample = &analysis->sample;
	bool is_tracers = kind_of(analysis, event->id) == REGION_TRACER;
	*sample = (struct current_sample){
		.amount = is_idle_cpu(analysis, event->location) ? 0 : event->period,
		.is_tracers = is_tracers,
		.waits = !is_tracers && is_waiting(analysis, event, timed),
	};
	sample->time = analysis->trace->sample_is_timed ? sample->amount : 0;
	if (!sample->time || is_cpu_location(analysis, event->location))
		return;
	bool waits = analysis->threads[event->location].waits_in_openmp;
	add_to_balance(timing, innermost(timed), waits, -(int64_t)sample->time);
	timing->sampled += sample->time;
	timed->sampled_in_tracer += is_tracers ? sample->time : 0;
	sample->missed = analysis->has_scheduling ? missed_before(timed, sample->time) : 0;
	timed->running_at_sample = timed->running;

	/* MPI polls and copies in the kernel, and no region shows that a thread is in it. */
	uint32_t call = analysis->ranking ? mpi_call_of(analysis, event->id) : NONE;
	if (call != NONE && call == timed->mpi_call) {
		add_to_balance(timing, innermost(timed), waits, -(int64_t)sample->missed);
		add_to_balance(timing, call, true, (int64_t)sample->missed);
	}
	timed->mpi_call = call;
}

static void on_end(struct analysis *analysis, const struct event *event)
{
	const struct timed_thread *timed = advance(analysis, event);
	if (analysis->trace->sample_is_timed && analysis->trace->sample_period)
		analysis->timing->tails += (timed->running - timed->running_at_sample) %
					   analysis->trace->sample_period;
}

static void add_unsampled(struct analysis *analysis, uint32_t context, const char *name,
			  uint64_t time, bool waits)
{
	if (time)
		array_append(&analysis->unsampled,
			     (struct unsampled_time){ context, name, time, waits });
}

static bool is_call_of_kernel(const struct analysis *analysis, uint32_t context)
{
	return context != NONE && (kind_of(analysis, context) == REGION_IO_CALL ||
				   kind_of(analysis, context) == REGION_SYSCALL);
}

/**
 * Shares time among the I/O calls, or among the other regions, by what their samples leave
 * unexplained. Chance gives some regions too many samples, so the balances overstate the whole.
 *
 * @param in_tails How much of @p time may be the program's own.
 * @return What is left of @p time.
 */
static uint64_t share_out(struct analysis *analysis, bool to_calls, uint64_t time,
			  uint64_t in_tails)
{
	const struct cpu_timing *timing = analysis->timing;
	uint64_t claims = 0;
	for (uint32_t i = 0; i < timing->balances.count; i++) {
		for (int waits = 0; waits < 2; waits++) {
			int64_t claim = timing->balances.items[i].time[waits];
			if (claim > 0 && is_call_of_kernel(analysis, i - 1) == to_calls)
				claims += (uint64_t)claim;
		}
	}
	uint64_t shared = min_u64(time, claims);
	double kernel_share = ratio(excess(shared, in_tails), shared, 0);
	for (uint32_t i = 0; i < timing->balances.count; i++) {
		for (int waits = 0; waits < 2; waits++) {
			int64_t claim = timing->balances.items[i].time[waits];
			if (claim <= 0 || is_call_of_kernel(analysis, i - 1) != to_calls)
				continue;
			uint64_t part = scale((uint64_t)claim, ratio(shared, claims, 0));
			uint64_t in_kernel = scale(part, kernel_share);
			add_unsampled(analysis, i - 1, KERNEL_NAME, in_kernel, waits);
			add_unsampled(analysis, i - 1, UNSAMPLED_NAME, part - in_kernel, waits);
		}
	}
	return time - shared;
}

/** Without a sampler, a region has the time in which it was the innermost. */
static void give_to_regions(struct analysis *analysis)
{
	const struct cpu_timing *timing = analysis->timing;
	for (uint32_t i = 0; i < timing->balances.count; i++) {
		const struct balance *balance = &timing->balances.items[i];
		uint64_t time = (uint64_t)(balance->time[0] + balance->time[1]);
		if (i && !analysis_is_thread_root(analysis, i - 1))
			add_unsampled(analysis, i - 1, NULL, time, false);
		else if (analysis->has_scheduling)
			add_unsampled(analysis, NONE, UNSAMPLED_NAME, time, false);
	}
}

/** The kernel's own account. It is of the whole run, and so says nothing of a part. */
static uint64_t accounted_time(const struct analysis *analysis)
{
	if (!selection_is_whole(&analysis->selection, analysis->trace) || analysis->pauses)
		return 0;
	return trace_number(analysis->trace, PROPERTY_CPU_TIME);
}

static enum measure choose_measure(const struct analysis *analysis)
{
	const struct trace *trace = analysis->trace;
	if (analysis_has_samples(analysis) && !trace->sample_is_timed)
		return trace->sample_period ? MEASURE_EVENTS : MEASURE_SAMPLES;
	return analysis_has_samples(analysis) || analysis->has_scheduling ? MEASURE_CPU_TIME
									  : MEASURE_ELAPSED_TIME;
}

static void finish(struct analysis *analysis)
{
	const struct cpu_timing *timing = analysis->timing;
	analysis->measure = choose_measure(analysis);
	uint64_t seen = max_u64(analysis->has_scheduling ? timing->running : 0, timing->sampled);
	uint64_t accounted = accounted_time(analysis);
	analysis->cpu_time = max_u64(seen, accounted);
	if (!is_time(analysis->measure))
		return;
	if (analysis->measure == MEASURE_CPU_TIME && analysis->trace->sample_is_timed) {
		uint64_t rest = share_out(analysis, true, seen - timing->sampled, 0);
		share_out(analysis, false, rest, timing->tails);
	} else {
		give_to_regions(analysis);
	}
	/* Switching threads, and starting and ending processes, lie outside every thread's record.
	 */
	bool may_be_unrecorded = analysis->trace->lost_events || !analysis->has_scheduling;
	if (analysis->measure == MEASURE_CPU_TIME)
		add_unsampled(analysis, NONE, may_be_unrecorded ? UNSAMPLED_NAME : KERNEL_NAME,
			      excess(accounted, seen), false);
}

const struct topic cpu_time_topic = {
	.create = create,
	.on = { [EVENT_END] = on_end,
		[EVENT_ENTER] = on_enter_or_leave,
		[EVENT_LEAVE] = on_enter_or_leave,
		[EVENT_SAMPLE] = on_sample,
		[EVENT_FORK] = on_record,
		[EVENT_JOIN] = on_record,
		[EVENT_TEAM_BEGIN] = on_record,
		[EVENT_TEAM_END] = on_record,
		[EVENT_TASK_CREATE] = on_record,
		[EVENT_LOCK_ACQUIRE] = on_record,
		[EVENT_LOCK_RELEASE] = on_record },
	.finish = finish,
	.destroy = destroy,
};
