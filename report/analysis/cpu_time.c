/*
 * What a sample stands for, and where the CPU time went that no sample stands for.
 *
 * A sample of a clock stands for one period. The timer also runs while a thread is in the kernel,
 * but gives an ordinary user no sample there. So the running time of a region that its samples do
 * not explain was spent in the kernel.
 */
#include "report/analysis/cpu_time.h"
#include "report/analysis/core/scopes.h"

/* The first samples in our library, at its start, would make each record seem to cost more. */
#define MAX_RECORD_COST NS_PER_US
/* Taking a free lock is quicker than this. */
#define LEAST_LOCK_WAIT NS_PER_US

struct timed_thread {
	ARRAY(uint32_t) regions;     /**< The contexts that it has entered. */
	uint64_t running, preempted; /**< Its clocks at its last event. */
	uint64_t time, running_at_sample;

	uint64_t records, record_time, sampled_in_tracer;
	uint64_t running_at_record;
};

/** Running time less that of the samples: while working, and while waiting. */
struct balance {
	int64_t time[2];
};

struct state {
	struct run *run;
	unsampled_times unsampled;
	struct timed_thread *threads;	/**< By location. */
	ARRAY(struct balance) balances; /**< By context plus one; the first is for none. */
	uint64_t running, sampled;	/**< Of all threads. */
	uint64_t tails; /**< What threads ran after the last expiry of their timers. */
};

static bool init(struct state *timing, struct run *run)
{
	timing->run = run;
	timing->threads = THREAD_ARRAY(run, struct timed_thread);

	return true;
}

static uint32_t innermost(const struct timed_thread *thread)
{
	return thread->regions.count ? thread->regions.items[thread->regions.count - 1] : NONE;
}

static void add_to_balance(struct state *timing, uint32_t context, bool waits, int64_t time)
{
	uint32_t index = context + 1;
	array_cover(&timing->balances, index);
	timing->balances.items[index].time[waits] += time;
}

/** Books a thread's time up to an event. */
static struct timed_thread *advance(struct state *timing, const struct event *event)
{
	struct run *run = timing->run;
	struct timed_thread *timed = &timing->threads[event->location];
	struct thread *thread = &run->threads[event->location];
	if (event->time == timed->time || run->threads[event->location].is_cpu)
		return timed;
	uint64_t running =
		max_u64(thread_clock(thread, THREAD_RUNNING, event->time), timed->running);
	uint64_t preempted = thread_clock(thread, THREAD_PREEMPTED, event->time);
	uint64_t ran = running - timed->running;
	uint32_t region = innermost(timed);
	add_to_balance(timing, region, thread->waits_in_openmp, (int64_t)ran);
	timing->running += ran;
	if (unlikely(region != NONE && kind_of(run, region) == REGION_TRACER)) {
		uint64_t waited = excess(event->time - timed->time, preempted - timed->preempted);
		thread->tracer_time += waited;
		run->tracer.wait_time += excess(waited, ran);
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
static void on_record(struct state *timing, const struct event *event)
{
	struct timed_thread *timed = advance(timing, event);
	if (event->time == timed->record_time)
		return;
	timed->record_time = event->time;
	timed->records++;
	if (timed->sampled_in_tracer) {
		uint64_t cost = min_u64(timed->sampled_in_tracer / timed->records, MAX_RECORD_COST);
		timing->run->threads[event->location].tracer_time +=
			min_u64(cost, timed->running - timed->running_at_record);
	}
	timed->running_at_record = timed->running;
}

static void on_enter_or_leave(struct state *timing, const struct event *event)
{
	struct timed_thread *timed = advance(timing, event);
	if (is_off_cpu(kind_of(timing->run, event->id)))
		return;
	on_record(timing, event);
	if (event->kind == EVENT_ENTER)
		array_append(&timed->regions, event->id);
	else if (timed->regions.count)
		timed->regions.count--;
}

static bool is_waiting(const struct run *run, const struct event *event,
		       const struct timed_thread *timed)
{
	if (unlikely(run->folded_scope != NONE))
		return !run->is_in_quick_lock && waits_at(run, run->folded_scope, false);
	uint32_t region = innermost(timed);
	if (region != NONE && kind_of(run, region) == REGION_LOCK_WAIT &&
	    event->time - timed->record_time < LEAST_LOCK_WAIT)
		return false;
	return run->threads[event->location].waits_in_openmp;
}

/** The whole periods before a sample in which its thread ran, and the timer gave no sample. */
static uint64_t missed_before(const struct timed_thread *timed, uint64_t period)
{
	uint64_t periods = (timed->running - timed->running_at_sample + period / 2) / period;
	return excess(periods, 1) * period;
}

static void on_sample(struct state *timing, const struct event *event)
{
	struct run *run = timing->run;
	struct timed_thread *timed = advance(timing, event);
	struct current_sample *sample = &run->sample;
	bool is_tracers = kind_of(run, event->id) == REGION_TRACER;
	run->samples++;
	*sample = (struct current_sample){
		.amount = run->threads[event->location].is_idle_cpu ? 0 : event->period,
		.is_tracers = is_tracers,
		.waits = !is_tracers && is_waiting(run, event, timed),
	};
	sample->time = run->trace->sample_is_timed ? sample->amount : 0;
	if (!sample->time || run->threads[event->location].is_cpu)
		return;
	bool waits = run->threads[event->location].waits_in_openmp;
	uint32_t region = innermost(timed);
	if (unlikely(run->folded_scope != NONE)) {
		region = run->folded_scope;
		waits = waits_at(run, region, false);
	}
	add_to_balance(timing, region, waits, -(int64_t)sample->time);
	timing->sampled += sample->time;
	if (is_tracers)
		timed->sampled_in_tracer += sample->time;
	sample->missed = run->has_scheduling ? missed_before(timed, sample->time) : 0;
	timed->running_at_sample = timed->running;
}

/** Outside any parallel region, a worker waits and any other thread works. */
static void add_to_scope(struct state *timing, const struct event *event, uint32_t scope,
			 int64_t time)
{
	const struct run *run = timing->run;
	add_to_balance(timing, scope, waits_at(run, scope, run->threads[event->location].is_worker),
		       time);
}

/** The time of folded instances has been booked for the region around them. */
static void on_totals(struct state *timing, const struct event *event)
{
	if (is_off_cpu(kind_of(timing->run, event->id)))
		return;
	int64_t time = (int64_t)event->totals->values[TOTAL_TIME];
	add_to_scope(timing, event, event->id, time);
	add_to_scope(timing, event, scope_around(timing->run, event), -time);
}

static void on_hidden_off_cpu(struct state *timing, const struct event *event)
{
	const struct hidden_off_cpu *hidden = &timing->run->hidden;
	advance(timing, event);
	add_to_scope(timing, event, hidden->scope, -(int64_t)hidden->time);
	if (hidden->seen_by == NONE)
		timing->running = excess(timing->running, hidden->time);
	else
		add_to_scope(timing, event, hidden->seen_by, (int64_t)hidden->time);
}

static void on_end(struct state *timing, const struct event *event)
{
	const struct timed_thread *timed = advance(timing, event);
	if (timing->run->trace->sample_is_timed && timing->run->trace->sample_period)
		timing->tails += (timed->running - timed->running_at_sample) %
				 timing->run->trace->sample_period;
}

static void add_unsampled(struct state *timing, uint32_t context, const char *name, uint64_t time,
			  bool waits)
{
	bool is_mpis = context != NONE && is_in_mpi(timing->run, context);
	bool is_io_call = context != NONE && kind_of(timing->run, context) == REGION_IO_CALL;
	if (time)
		array_append(&timing->unsampled,
			     (struct unsampled_time){ context, name, time, waits || is_mpis,
						      is_mpis, .is_at_line = is_io_call });
}

static bool is_call_of_kernel(const struct run *run, uint32_t context)
{
	return context != NONE &&
	       (kind_of(run, context) == REGION_IO_CALL || kind_of(run, context) == REGION_SYSCALL);
}

/**
 * Shares time among the I/O calls, or among the other regions, by what their samples leave
 * unexplained. Chance gives some regions too many samples, so the balances overstate the whole.
 *
 * @param in_tails How much of @p time may be the program's own.
 * @return What is left of @p time.
 */
static uint64_t share_out(struct state *timing, bool to_calls, uint64_t time, uint64_t in_tails)
{
	uint64_t claims = 0;
	for (uint32_t i = 0; i < timing->balances.count; i++) {
		for (int waits = 0; waits < 2; waits++) {
			int64_t claim = timing->balances.items[i].time[waits];
			if (claim > 0 && is_call_of_kernel(timing->run, i - 1) == to_calls)
				claims += (uint64_t)claim;
		}
	}
	uint64_t shared = min_u64(time, claims);
	double kernel_share = ratio(excess(shared, in_tails), shared, 0);
	for (uint32_t i = 0; i < timing->balances.count; i++) {
		for (int waits = 0; waits < 2; waits++) {
			int64_t claim = timing->balances.items[i].time[waits];
			if (claim <= 0 || is_call_of_kernel(timing->run, i - 1) != to_calls)
				continue;
			uint64_t part = scale((uint64_t)claim, ratio(shared, claims, 0));
			uint64_t in_kernel = scale(part, kernel_share);
			add_unsampled(timing, i - 1, KERNEL_NAME, in_kernel, waits);
			add_unsampled(timing, i - 1, UNSAMPLED_NAME, part - in_kernel, waits);
		}
	}
	return time - shared;
}

/** Without a sampler, a region has the time in which it was the innermost. */
static void give_to_regions(struct state *timing)
{
	for (uint32_t i = 0; i < timing->balances.count; i++) {
		const struct balance *balance = &timing->balances.items[i];
		int64_t sum = balance->time[0] + balance->time[1];
		uint64_t time = sum > 0 ? (uint64_t)sum : 0;
		if (i && !is_thread_root(timing->run, i - 1))
			add_unsampled(timing, i - 1, NULL, time, false);
		else if (timing->run->has_scheduling)
			add_unsampled(timing, NONE, UNSAMPLED_NAME, time, false);
	}
}

/** The kernel's own account. It is of the whole run, and so says nothing of a part. */
static uint64_t accounted_time(const struct run *run)
{
	if (!selection_is_whole(&run->selection, run->trace) || run->pauses)
		return 0;
	return trace_number(run->trace, PROPERTY_CPU_TIME);
}

static enum measure choose_measure(const struct run *run)
{
	const struct trace *trace = run->trace;
	if (run->samples && !trace->sample_is_timed)
		return trace->sample_period ? MEASURE_EVENTS : MEASURE_SAMPLES;
	return run->samples || run->has_scheduling ? MEASURE_CPU_TIME : MEASURE_ELAPSED_TIME;
}

static void finish(struct state *timing)
{
	struct run *run = timing->run;
	run->measure = choose_measure(run);
	uint64_t seen = max_u64(run->has_scheduling ? timing->running : 0, timing->sampled);
	uint64_t accounted = accounted_time(run);
	run->cpu_time = max_u64(seen, accounted);
	/* A thread seems to run while the host has its CPU, but the kernel does not account that.
	 */
	if (accounted)
		run->stolen_time = min_u64(excess(seen, accounted),
					   trace_number(run->trace, PROPERTY_STOLEN_TIME));
	if (!is_time(run->measure))
		return;
	if (run->measure == MEASURE_CPU_TIME && run->trace->sample_is_timed) {
		uint64_t rest = share_out(timing, true, seen - timing->sampled, 0);
		share_out(timing, false, rest, timing->tails);
	} else {
		give_to_regions(timing);
	}
	/* No thread's record holds the switches, or the starts and ends of processes. */
	bool may_be_unrecorded = run->trace->lost_events || !run->has_scheduling;
	if (run->measure == MEASURE_CPU_TIME)
		add_unsampled(timing, NONE, may_be_unrecorded ? UNSAMPLED_NAME : KERNEL_NAME,
			      excess(accounted, seen), false);
}

const struct analysis cpu_time_analysis = {
	.state_size = sizeof(struct state),
	.init = init,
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
		[EVENT_LOCK_RELEASE] = on_record,
		[EVENT_TOTALS] = on_totals,
		[EVENT_HIDDEN_OFF_CPU] = on_hidden_off_cpu },
	.finish = finish,
};

unsampled_times *unsampled_times_of(const struct run *run)
{
	return &run_state(run, &cpu_time_analysis)->unsampled;
}
