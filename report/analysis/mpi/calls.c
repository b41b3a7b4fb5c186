/* Follows each thread into and out of MPI, and adds up its calls. */
#include "report/analysis/core/scopes.h"
#include "report/analysis/mpi/state.h"

static enum call_class classify(const char *name)
{
	static const struct {
		const char *prefix;
		enum call_class class;
	} classes[] = {
		{ "MPI_Initialized", CALL_OTHER },
		{ "MPI_Finalized", CALL_OTHER },
		{ "MPI_Init", CALL_STARTS_MPI },
		{ "MPI_Session_init", CALL_STARTS_MPI },
		{ "MPI_Finalize", CALL_ENDS_MPI },
		{ "MPI_Session_finalize", CALL_ENDS_MPI },
		{ "MPI_Test", CALL_POLLS },
		{ "MPI_Win_test", CALL_POLLS },
		{ "MPI_Request_get_status", CALL_POLLS },
		{ "MPI_Iprobe", CALL_POLLS_FOR_MESSAGE },
		{ "MPI_Improbe", CALL_POLLS_FOR_MESSAGE },
		{ "MPI_Probe", CALL_PROBES },
		{ "MPI_Mprobe", CALL_PROBES },
		{ "MPI_File_", CALL_ON_FILE },
	};
	for (size_t i = 0; i < COUNT_OF(classes); i++) {
		if (!strncasecmp(name, classes[i].prefix, strlen(classes[i].prefix)))
			return classes[i].class;
	}
	return CALL_OTHER;
}

static bool init(struct state *mpi, struct run *run)
{
	if (!has_region_kind(run, REGION_MPI_CALL))
		return false;
	const struct trace *trace = run->trace;
	mpi->run = run;
	mpi->threads = THREAD_ARRAY(run, struct mpi_thread);
	mpi->processes = RUN_ARRAY(run, processes, struct mpi_process);
	mpi->communicators = RUN_ARRAY(run, communicators, struct communicator_state);
	mpi->classes = RUN_ARRAY(run, regions, uint8_t);
	for (size_t i = 0; i < trace->regions.count; i++) {
		if (run->region_kinds[i] == REGION_MPI_CALL)
			mpi->classes[i] = (uint8_t)classify(trace->regions.items[i].name);
	}
	array_for_each (location, &trace->ranks)
		mpi->rank_count += *location != NONE;
	mpi->results.processes = RUN_ARRAY(run, processes, struct mpi_process_times);
	mpi->results.knows_waits = !run->selection.tid && run->selection.rank == NO_RANK &&
				   (mpi->rank_count > 1 || trace->ranks.count == 1);
	return true;
}

static enum call_class class_of(const struct state *mpi, uint32_t context)
{
	return mpi->classes[region_of(mpi->run, context)];
}

static bool is_poll(enum call_class class)
{
	return class == CALL_POLLS || class == CALL_POLLS_FOR_MESSAGE;
}

static bool is_startup(enum call_class class)
{
	return class == CALL_STARTS_MPI || class == CALL_ENDS_MPI;
}

/** @return How long other programs, or lo2s, have held the thread up since the last time. */
static uint64_t take_hindered(struct state *mpi, const struct event *event)
{
	struct mpi_thread *thread = &mpi->threads[event->location];
	uint64_t clock = hindered_clock(&mpi->run->threads[event->location], event->time);
	uint64_t hindered =
		min_u64(excess(clock, thread->hindered_then), mpi->run->now - thread->since);
	thread->hindered_then = clock;
	thread->since = mpi->run->now;
	return hindered;
}

/** Samples miss a call's time in the kernel, and some traces have none. */
static bool is_timed_by_region(const struct run *run, const struct mpi_thread *thread)
{
	const uint32_t *innermost = array_last(&thread->regions);
	return innermost &&
	       (!run->trace->sample_is_timed || waits_for_device(kind_of(run, *innermost)));
}

static void extend_history(struct state *mpi, const struct event *event)
{
	struct mpi_thread *thread = &mpi->threads[event->location];
	uint64_t now = mpi->run->now, time = now - thread->since,
		 hindered = take_hindered(mpi, event);
	if (!thread->has_called)
		return;
	history_add(&thread->history, ACTIVITY_HINDERED, NONE, now, hindered);
	if (is_timed_by_region(mpi->run, thread))
		history_add(&thread->history, ACTIVITY_WORK, *array_last(&thread->regions), now,
			    time - hindered);
}

static uint32_t main_thread(const struct state *mpi, uint32_t location)
{
	uint32_t rank = process_of(mpi->run->trace, location)->rank_index;
	return rank == NONE ? location : mpi->run->trace->ranks.items[rank];
}

static uint64_t main_blocked(const struct state *mpi, const struct event *event)
{
	return thread_clock(&mpi->run->threads[main_thread(mpi, event->location)], THREAD_BLOCKED,
			    event->time);
}

static void enter_call(struct state *mpi, const struct event *event)
{
	uint64_t now = mpi->run->now;
	struct mpi_thread *thread = &mpi->threads[event->location];
	uint32_t index = process_index(mpi, event->location);
	struct mpi_process *process = &mpi->processes[index];
	enum call_class class = class_of(mpi, event->id);
	history_add(&thread->history, ACTIVITY_BLOCKED, event->id, now, thread->blocked);
	thread->blocked = 0;
	thread->has_called = mpi->results.processes[index].has_calls = true;
	thread->depth = 1;
	thread->context = event->id;
	thread->site = site_index(mpi, event->location, event->id);
	thread->enter = now;
	thread->main_blocked_then = main_blocked(mpi, event);
	process->is_starting |= class == CALL_STARTS_MPI;
	if (class == CALL_ENDS_MPI)
		process->last = now;
	if (!is_startup(class) && !process->threads_in_mpi++)
		process->busy_since = now;
}

static void on_enter(struct state *mpi, const struct event *event)
{
	struct mpi_thread *thread = &mpi->threads[event->location];
	enum region_kind kind = kind_of(mpi->run, event->id);
	if (is_off_cpu(kind)) {
		thread->off_since = mpi->run->now;
		thread->has_thread_in_mpi =
			mpi->processes[process_index(mpi, event->location)].threads_in_mpi;
	} else if (thread->depth) {
		thread->depth++;
	} else {
		extend_history(mpi, event);
		if (kind == REGION_MPI_CALL)
			enter_call(mpi, event);
		else
			array_append(&thread->regions, event->id);
	}
}

/** A thread that only serves messages may wait all the time, at no cost to the others. */
static bool holds_rank_up(const struct state *mpi, const struct event *leave)
{
	const struct mpi_thread *thread = &mpi->threads[leave->location];
	uint32_t main = main_thread(mpi, leave->location);
	if (main == leave->location || mpi->run->threads[leave->location].is_worker)
		return true;
	uint64_t idle = excess(main_blocked(mpi, leave), thread->main_blocked_then);
	return !mpi->threads[main].depth && idle >= (mpi->run->now - thread->enter) / 10 * 9;
}

static void add_to_process(struct state *mpi, const struct finished_call *call)
{
	uint32_t index = process_index(mpi, call->location);
	struct mpi_process *process = &mpi->processes[index];
	struct mpi_process_times *times = &mpi->results.processes[index];
	enum call_class class = class_of(mpi, call->context);
	if (class == CALL_STARTS_MPI) {
		process->is_starting = false;
		process->first = call->leave;
	}
	if (is_startup(class)) {
		times->startup += call->leave - call->enter;
		return;
	}
	process->call_time += call->leave - call->enter;
	if (!--process->threads_in_mpi)
		times->in_mpi += call->leave - process->busy_since;
}

static void find_waits(struct state *mpi, const struct finished_call *call)
{
	struct mpi_thread *thread = &mpi->threads[call->location];
	const struct finished_call *before = &thread->last_call;
	enum call_class earlier = before->leave ? class_of(mpi, before->context) : CALL_OTHER;
	bool follows_poll = is_poll(earlier) && call->enter - before->leave < POLLING_GAP;
	if (!thread->completions.count && follows_poll && is_poll(class_of(mpi, call->context)))
		count_wait(mpi, call->location, call->context, call->leave - call->enter);
	bool follows_probe = earlier == CALL_PROBES || earlier == CALL_POLLS_FOR_MESSAGE;
	bool is_known = messages_complete(mpi, call, follows_probe ? before : NULL),
	     is_collective = false;
	array_for_each (event, &thread->completions) {
		if (event->kind == EVENT_COLLECTIVE)
			collective_complete(mpi, call, event);
		is_collective |= event->kind == EVENT_COLLECTIVE;
	}
	if (!is_collective && is_known)
		estimates_learn_call(mpi, call);
	else if (!is_collective)
		estimate_call(mpi, call);
	thread->completions.count = 0;
}

static void leave_call(struct state *mpi, const struct event *event)
{
	struct mpi_thread *thread = &mpi->threads[event->location];
	struct finished_call call = { .location = event->location,
				      .context = thread->context,
				      .enter = thread->enter,
				      .leave = mpi->run->now,
				      .holds_rank_up = holds_rank_up(mpi, event) };
	struct call_site *site = &mpi->sites.items[thread->site];
	site->count++;
	site->time += call.leave - call.enter;
	site->bytes += event->bytes;
	add_to_process(mpi, &call);
	uint64_t hindered = take_hindered(mpi, event);
	history_add_call(
		&thread->history,
		(struct activity){ .kind = ACTIVITY_CALL,
				   .start = min_u64(call.enter, excess(call.leave, event->polled)),
				   .end = call.leave,
				   .hindered = is_startup(class_of(mpi, call.context))
						       ? call.leave - call.enter
						       : hindered,
				   .context = call.context,
				   .cause = NONE });
	find_waits(mpi, &call);
	thread->last_call = call;
}

/** A blocked thread gives no sample. Outside any region, only its next call tells where it was. */
static void leave_blocked(struct state *mpi, const struct event *event)
{
	struct run *run = mpi->run;
	struct mpi_thread *thread = &mpi->threads[event->location];
	if (!thread->has_called || thread->depth || is_timed_by_region(run, thread) ||
	    is_in_mpi(run, event->id))
		return;
	uint32_t scope = scope_at(run, event->id);
	if (thread->has_thread_in_mpi ||
	    mpi->processes[process_index(mpi, event->location)].threads_in_mpi)
		history_add(&thread->history, ACTIVITY_HINDERED, NONE, run->now,
			    run->now - thread->off_since);
	else if (scope == NONE || is_thread_root(run, scope) || kind_of(run, scope) == REGION_USER)
		thread->blocked += run->now - thread->off_since;
	else
		history_add(&thread->history, ACTIVITY_WORK, scope, run->now,
			    run->now - thread->off_since);
}

static void on_leave(struct state *mpi, const struct event *event)
{
	struct mpi_thread *thread = &mpi->threads[event->location];
	enum region_kind kind = kind_of(mpi->run, event->id);
	if (kind == REGION_BLOCKED)
		leave_blocked(mpi, event);
	if (is_off_cpu(kind))
		return;
	if (!thread->depth) {
		extend_history(mpi, event);
		thread->regions.count = excess(thread->regions.count, 1);
	} else if (!--thread->depth) {
		leave_call(mpi, event);
	}
}

static void on_sample(struct state *mpi, const struct event *event)
{
	struct run *run = mpi->run;
	struct mpi_thread *thread = &mpi->threads[event->location];
	if (!thread->has_called)
		return;
	uint32_t call = mpi_call_of(run, event->id);
	bool is_in_call = call != NONE && kind_of(run, call) == REGION_MPI_CALL;
	if (is_in_call && run->sample.is_tracers)
		mpi->processes[process_index(mpi, event->location)].tracer_time_in_calls +=
			run->sample.time;
	if (is_in_call && !thread->depth && !is_poll(class_of(mpi, call)))
		thread->last_folded_call = run->now;
	if (!is_in_call && !thread->depth && !run->sample.is_tracers &&
	    !is_timed_by_region(run, thread))
		history_add(&thread->history, ACTIVITY_WORK, event->id, run->now, run->sample.time);
}

static void count_sent(struct call_site *site, uint64_t messages, uint64_t bytes)
{
	site->messages += messages;
	if (bytes <= messages * TINY_MESSAGE) {
		site->tiny_messages += messages;
		site->tiny_bytes += bytes;
	}
}

/** For all of MPI's events. One outside a call, or on something undefined, is left out. */
static void on_event(struct state *mpi, const struct event *event)
{
	struct mpi_thread *thread = &mpi->threads[event->location];
	bool is_message = event->kind == EVENT_SEND || event->kind == EVENT_RECEIVE;
	if (!thread->depth || (is_message && event->peer == NONE) ||
	    (event->kind == EVENT_COLLECTIVE && event->id == NONE))
		return;
	struct call_site *site = &mpi->sites.items[thread->site];
	site->is_point_to_point |= is_message || event->kind == EVENT_REQUEST_END;
	if (event->kind != EVENT_COLLECTIVE)
		site->bytes += event->bytes;
	if (event->kind == EVENT_SEND) {
		count_sent(site, 1, event->bytes);
		message_send(mpi, event);
	} else if (event->kind == EVENT_REQUEST_BEGIN) {
		request_begin(mpi, event);
	} else if (event->kind != EVENT_REMOTE_ACCESS) {
		array_append(&thread->completions, *event);
	}
}

static void on_sent_totals(struct state *mpi, const struct event *event)
{
	messages_add_to_pair(mpi, event, event->totals->values[TOTAL_COUNT],
			     event->totals->values[TOTAL_BYTES]);
}

static void on_totals(struct state *mpi, const struct event *event)
{
	uint32_t index = process_index(mpi, event->location);
	const uint64_t *values = event->totals->values;
	enum region_kind kind = kind_of(mpi->run, event->id);
	if (kind == REGION_PREEMPTED)
		mpi->processes[index].folded_preempted += values[TOTAL_TIME];
	if (kind != REGION_MPI_CALL)
		return;
	size_t site_number = site_index(mpi, event->location, event->id);
	struct call_site *site = &mpi->sites.items[site_number];
	site->count += values[TOTAL_COUNT];
	site->time += values[TOTAL_TIME];
	site->bytes += values[TOTAL_BYTES];
	if (values[TOTAL_REQUESTED])
		count_sent(site, values[TOTAL_COUNT], values[TOTAL_REQUESTED]);
	mpi->processes[index].call_time += values[TOTAL_TIME];
	mpi->results.processes[index].in_mpi += values[TOTAL_TIME];
	mpi->results.processes[index].has_calls = true;
	if (is_poll(class_of(mpi, event->id)))
		count_wait(mpi, event->location, event->id, values[TOTAL_WAITING]);
	else
		estimate_totals(mpi, event);
}

/** A thread that begins during MPI_Init is MPI's own. */
static void on_begin(struct state *mpi, const struct event *event)
{
	struct mpi_process *process = &mpi->processes[process_index(mpi, event->location)];
	mpi->threads[event->location].since = mpi->run->now;
	if (process->is_starting)
		mpi->run->threads[event->location].is_listed = false;
	else if (!mpi->results.processes[process_index(mpi, event->location)].has_calls)
		process->first = mpi->run->now;
}

static void on_end(struct state *mpi, const struct event *event)
{
	struct mpi_thread *thread = &mpi->threads[event->location];
	uint32_t index = process_index(mpi, event->location);
	const struct mpi_process *process = &mpi->processes[index];
	if (thread->has_called)
		mpi->results.processes[index].between =
			excess(process->last ? process->last : mpi->run->now, process->first);
	array_free(&thread->regions);
	array_free(&thread->completions);
}

static void finish(struct state *mpi)
{
	collectives_finish(mpi);
	for (size_t i = 0; i < mpi->run->trace->processes.count; i++) {
		const struct mpi_process *process = &mpi->processes[i];
		struct mpi_process_times *times = &mpi->results.processes[i];
		times->waiting =
			scale(times->in_mpi, ratio(min_u64(process->wait_time, process->call_time),
						   process->call_time, 0));
	}
	array_sort_by(&mpi->results.pairs, bytes);
	find_late_ranks(mpi);
	find_tiny_messages(mpi);
}

const struct analysis mpi_analysis = {
	.state_size = sizeof(struct state),
	.init = init,
	.on = { [EVENT_BEGIN] = on_begin,
		[EVENT_END] = on_end,
		[EVENT_ENTER] = on_enter,
		[EVENT_LEAVE] = on_leave,
		[EVENT_SAMPLE] = on_sample,
		[EVENT_SEND] = on_event,
		[EVENT_RECEIVE] = on_event,
		[EVENT_COLLECTIVE] = on_event,
		[EVENT_REQUEST_BEGIN] = on_event,
		[EVENT_REQUEST_END] = on_event,
		[EVENT_REMOTE_ACCESS] = on_event,
		[EVENT_TOTALS] = on_totals,
		[EVENT_SENT_TOTALS] = on_sent_totals },
	.finish = finish,
};

const struct mpi_results *mpi_of(const struct run *run)
{
	return &run_state(run, &mpi_analysis)->results;
}
