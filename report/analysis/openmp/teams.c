/* Follows each team, and divides its members' time into work and waiting. */
#include "report/analysis/core/scopes.h"
#include "report/analysis/openmp/state.h"

/* On an idle node, a woken thread runs after about the first, and sooner than the second. */
#define USUAL_WAKE_UP (50 * NS_PER_US)
#define LONGEST_WAKE_UP (200 * NS_PER_US)
/* Taking a free lock is quicker than this, even with an interrupt. */
#define CERTAIN_LOCK_WAIT (20 * NS_PER_US)

static bool init(struct state *openmp, struct run *run)
{
	if (!has_region_kind(run, REGION_PARALLEL) && !has_region_kind(run, REGION_TASK))
		return false;
	openmp->run = run;
	openmp->threads = RUN_ARRAY(run, locations, struct openmp_thread);
	openmp->processes = RUN_ARRAY(run, processes, struct openmp_process);
	openmp->constructs = RUN_ARRAY(run, regions, struct construct);
	openmp->newest = RUN_ARRAY(run, teams, struct instance *);
	openmp->folded = run->trace->has_totals ? folded_teams_create() : NULL;
	for (size_t i = 0; i < run->trace->locations.count; i++) {
		openmp->threads[i].process =
			&openmp->processes[run->trace->locations.items[i].process];
		openmp->threads[i].last_task = NONE;
	}
	return true;
}

static void take_blame(struct membership *membership, bool is_working, uint64_t now)
{
	struct instance *instance = membership->instance;
	if (instance->in_barrier && instance->working)
		instance->blame += (double)(now - instance->blamed_until) * instance->in_barrier /
				   instance->working;
	instance->blamed_until = now;
	if (is_working)
		membership->blame_owed += instance->blame - membership->blame_seen;
	membership->blame_seen = instance->blame;
}

/** Books a thread's time up to an event. */
static struct openmp_thread *account(struct state *openmp, const struct event *event)
{
	struct openmp_thread *thread = &openmp->threads[event->location];
	uint64_t clock = hindered_clock(&openmp->run->threads[event->location], event->time);
	uint64_t elapsed = event->time - thread->since;
	uint64_t preempted = min_u64(elapsed, clock - thread->preempted_then);
	thread->since = event->time;
	thread->preempted_then = clock;
	struct membership *membership = array_last(&thread->memberships);
	if (!membership && thread->wait == REGION_MPI_CALL)
		thread->unjudged += elapsed - preempted;
	if (!membership)
		return thread;
	membership->preempted += preempted;
	if (thread->wait == REGION_CODE) {
		uint64_t work = elapsed - preempted;
		membership->work += work;
		membership->step_work += work;
		membership->preempted_at_work += preempted;
		membership->instance->most_preempted_at_work =
			max_u64(membership->instance->most_preempted_at_work,
				membership->preempted_at_work);
		const struct frame *frame = array_last(&thread->frames);
		if (frame && frame->task != NONE)
			openmp->constructs[frame->task].task_time += work;
	} else if (thread->wait == REGION_MPI_CALL) {
		struct instance *instance = membership->instance;
		membership->in_mpi += elapsed - preempted;
		instance->in_mpi += elapsed - preempted;
		instance->step.in_mpi += elapsed - preempted;
		instance->most_in_mpi = max_u64(instance->most_in_mpi, membership->in_mpi);
	} else if (thread->wait == REGION_LOCK_WAIT) {
		thread->in_lock_call += elapsed - preempted;
	} else {
		membership->instance->barrier_wait += elapsed;
	}
	return thread;
}

static void set_wait(struct state *openmp, const struct event *event, uint8_t wait)
{
	struct openmp_thread *thread = &openmp->threads[event->location];
	struct membership *membership = array_last(&thread->memberships);
	if (membership && wait != thread->wait) {
		struct instance *instance = membership->instance;
		take_blame(membership, thread->wait == REGION_CODE, event->time);
		if (thread->wait == REGION_CODE)
			instance->working--;
		else if (is_team_wait(thread->wait))
			instance->in_barrier--;
		if (wait == REGION_CODE)
			instance->working++;
		else if (is_team_wait(wait))
			instance->in_barrier++;
		if (instance->in_barrier == instance->size)
			thread->process->last_release = event->time;
	}
	thread->wait = wait;
	openmp->run->threads[event->location].waits_in_openmp =
		thread->is_forking ||
		(membership ? wait != REGION_CODE
			    : openmp->run->threads[event->location].is_worker);
}

static void add_to_step(struct membership *membership)
{
	struct instance *instance = membership->instance;
	instance->step.work += membership->step_work;
	instance->step.most_work = max_u64(instance->step.most_work, membership->step_work);
	membership->step_work = 0;
}

/** A thread that has been woken still shows as blocked while it waits for a CPU. */
static void follow_absence(struct state *openmp, const struct event *event, enum region_kind kind)
{
	struct openmp_thread *thread = &openmp->threads[event->location];
	struct openmp_process *process = thread->process;
	bool begins = event->kind == EVENT_ENTER;
	if (kind == REGION_PREEMPTED) {
		process->stalled = stall_clock(process, event->time);
		process->stalled_since = event->time;
		process->preempted_threads += begins ? 1 : -1;
		bool is_idle = openmp->run->threads[event->location].is_worker &&
			       !thread->memberships.count && !openmp->run->hidden.time;
		if (!begins && is_idle)
			process->idle_preempted += event->time - thread->preempted_since;
		thread->preempted_since = event->time;
	} else if (begins) {
		thread->blocked_since = event->time;
	} else if (openmp->run->threads[event->location].waits_in_openmp &&
		   thread->wait != REGION_LOCK_WAIT && thread->wait != REGION_MPI_CALL &&
		   process->last_release > thread->blocked_since &&
		   event->time > process->last_release + LONGEST_WAKE_UP) {
		uint64_t delay = event->time - USUAL_WAKE_UP - process->last_release;
		process->stalled += delay;
		process->last_release += delay;
		openmp->wake_delay += delay;
	}
}

static void on_enter(struct state *openmp, const struct event *event)
{
	enum region_kind kind = kind_of(openmp->run, event->id);
	if (is_off_cpu(kind)) {
		follow_absence(openmp, event, kind);
		return;
	}
	struct openmp_thread *thread = account(openmp, event);
	struct membership *membership = array_last(&thread->memberships);
	size_t depth = thread->frames.count;
	struct frame frame = { .context = event->id,
			       .task = depth ? thread->frames.items[depth - 1].task : NONE,
			       .wait = thread->wait };
	if (kind == REGION_PARALLEL && membership && membership->instance->context == NONE)
		membership->instance->context = event->id;
	if (kind == REGION_LOCK_WAIT)
		lock_begin_wait(thread, event->time);
	if (membership && (kind == REGION_DYNAMIC_LOOP || kind == REGION_TASK))
		membership->instance->is_dynamic = membership->instance->step.is_dynamic = true;
	if (kind == REGION_LOCK_WAIT || kind == REGION_MPI_CALL || is_team_wait(kind))
		frame.wait = (uint8_t)kind;
	else if (kind == REGION_TASK || kind == REGION_LOCK_BODY)
		frame.wait = REGION_CODE;
	if (kind == REGION_TASK) {
		frame.task = region_of(openmp->run, event->id);
		struct construct *task = &openmp->constructs[frame.task];
		task->context = event->id + 1;
		if (membership && membership->instance->context != NONE)
			task->parallel = region_of(openmp->run, membership->instance->context) + 1;
	}
	array_append(&thread->frames, frame);
	set_wait(openmp, event, frame.wait);
}

/** Where some members' barrier is folded, the first to leave ends the step for all. */
static void end_step_for_all(struct state *openmp, struct instance *instance, uint64_t now)
{
	const struct team *team = &openmp->run->trace->teams.items[instance->team];
	for (uint32_t rank = 0; rank < team->size; rank++) {
		struct event event = { .time = now, .location = team->locations[rank] };
		struct membership *membership =
			event.location == NONE
				? NULL
				: array_last(&openmp->threads[event.location].memberships);
		if (!membership || membership->instance != instance)
			continue;
		account(openmp, &event);
		add_to_step(membership);
	}
	instance->step.count++;
	instance_end_step(instance, now);
	instance->step.still_leaving = (uint32_t)excess(instance->in_barrier, 1);
}

/** All members leave a barrier before any leaves the next. */
static void leave_barrier(struct state *openmp, struct membership *membership, uint64_t now)
{
	struct instance *instance = membership->instance;
	if (instance->step.still_leaving) {
		instance->step.still_leaving--;
		return;
	}
	if (openmp->folded && !instance->step.arrived && instance->in_barrier < instance->joined) {
		end_step_for_all(openmp, instance, now);
		return;
	}
	add_to_step(membership);
	if (++instance->step.arrived >= instance->joined) {
		instance->step.count++;
		instance_end_step(instance, now);
	}
}

static void on_leave(struct state *openmp, const struct event *event)
{
	enum region_kind kind = kind_of(openmp->run, event->id);
	if (is_off_cpu(kind)) {
		follow_absence(openmp, event, kind);
		return;
	}
	struct openmp_thread *thread = account(openmp, event);
	struct membership *membership = array_last(&thread->memberships);
	if (thread->frames.count)
		thread->frames.count--;
	/* It has not got the lock before the end of the window, or the trace has no such event. */
	if (kind == REGION_LOCK_WAIT && membership)
		membership->instance->lock_wait += thread->in_lock_call;
	if (kind == REGION_LOCK_WAIT)
		thread->in_lock_call = 0;
	if (kind == REGION_TASK)
		thread->last_task = region_of(openmp->run, event->id);
	if (kind == REGION_BARRIER && membership)
		leave_barrier(openmp, membership, event->time);
	bool has_frame = thread->frames.count > (membership ? membership->frames_outside : 0);
	set_wait(openmp, event,
		 has_frame ? thread->frames.items[thread->frames.count - 1].wait : REGION_CODE);
}

static void on_fork_or_join(struct state *openmp, const struct event *event)
{
	struct openmp_thread *thread = account(openmp, event);
	thread->is_forking = event->kind == EVENT_FORK;
	thread->fork_time = event->time;
	thread->stalled_at_fork = stall_clock(thread->process, event->time);
	if (thread->is_forking)
		thread->process->last_release = event->time;
	set_wait(openmp, event, thread->wait);
	thread->has_forked = thread->process->has_forked = true;
	if (!thread->is_forking && !thread->memberships.count)
		thread->preempted_at_join = thread->preempted_then;
	else if (!thread->memberships.count && !thread->process->instances)
		thread->process->serial_preempted +=
			thread->preempted_then - thread->preempted_at_join;
}

static void on_team_begin(struct state *openmp, const struct event *event)
{
	if (event->id >= openmp->run->trace->teams.count)
		return;
	struct openmp_thread *thread = account(openmp, event);
	set_wait(openmp, event, REGION_CODE);
	const struct membership *outer = array_last(&thread->memberships);
	struct instance *instance = openmp->newest[event->id];
	if (!instance || instance->number == thread->last_instance ||
	    instance->joined >= instance->size)
		instance = instance_begin(openmp, event);
	instance->is_nested |= outer != NULL;
	if (!outer) {
		struct openmp_process *process = thread->process;
		const struct team *team = &openmp->run->trace->teams.items[event->id];
		openmp->run->threads[event->location].is_worker =
			team->size && team->locations[0] != event->location;
		process->members++;
		process->most_members = (uint32_t)max_u64(process->most_members, process->members);
	}
	thread->is_forking = false;
	struct membership membership = { .instance = instance,
					 .frames_outside = thread->frames.count,
					 .sample = NONE };
	take_blame(&membership, false, event->time);
	instance->joined++;
	instance->present++;
	instance->working++;
	array_append(&thread->memberships, membership);
	set_wait(openmp, event, REGION_CODE);
}

static void on_team_end(struct state *openmp, const struct event *event)
{
	struct openmp_thread *thread = account(openmp, event);
	struct membership *membership = array_last(&thread->memberships);
	if (!membership || membership->instance->team != event->id)
		return;
	struct instance *instance = membership->instance;
	set_wait(openmp, event, REGION_CODE);
	take_blame(membership, true, event->time);
	uint32_t culprit = membership->sample == NONE ? instance->context : membership->sample;
	if (culprit != NONE)
		add_to_context(&openmp->barrier_blame, culprit, (uint64_t)membership->blame_owed);
	add_to_step(membership);
	instance->work += membership->work;
	if (openmp->folded)
		folded_note_member(openmp, instance, event->location, membership->work);
	if (membership->work >= instance->most_work) {
		instance->most_work = membership->work;
		instance->preempted_of_busiest = membership->preempted;
	}
	instance->working--;
	thread->last_instance = instance->number;
	thread->memberships.count--;
	struct membership *outer = array_last(&thread->memberships);
	if (outer) {
		/* The inner region accounts for this time; the outer one sees a busy member. */
		uint64_t time = event->time - instance->start;
		uint64_t delay = min_u64(
			time, max_u64(membership->preempted, instance->most_preempted_at_work));
		outer->work += time - delay;
		outer->step_work += time - delay;
		outer->preempted += delay;
		outer->preempted_at_work += delay;
		openmp->nested_time += time - delay;
	} else {
		thread->process->members--;
	}
	set_wait(openmp, event, REGION_CODE);
	if (!--instance->present)
		instance_end(openmp, instance, event->time);
}

static void on_sample(struct state *openmp, const struct event *event)
{
	struct run *run = openmp->run;
	const struct openmp_thread *thread = &openmp->threads[event->location];
	struct membership *membership = array_last(&thread->memberships);
	if (run->sample.is_tracers || (openmp->folded && folded_take_sample(openmp, event)))
		return;
	if (membership && thread->wait == REGION_CODE) {
		take_blame(membership, true, event->time);
		add_to_context(&openmp->barrier_blame, event->id, (uint64_t)membership->blame_owed);
		membership->blame_owed = 0;
		membership->sample = event->id;
	}
	const struct frame *frame = array_last(&thread->frames);
	bool is_serial = membership ? membership->instance->context == NONE
				    : !run->threads[event->location].is_worker &&
					      !thread->is_forking && !thread->process->instances;
	if (!is_serial || !run->sample.time || run->threads[event->location].is_cpu ||
	    (frame && waits_for_device(kind_of(run, frame->context))))
		return;
	if (is_in_mpi(run, event->id)) {
		/* A recorded call has its whole time counted. */
		if (kind_of(run, mpi_call_of(run, event->id)) != REGION_MPI_CALL)
			openmp->threads[event->location].unjudged += run->sample.time;
		return;
	}
	add_to_map(&openmp->serial_samples, event->location, event->id, run->sample.time);
}

/** Charges the wait to the line that held the lock last. */
static void on_lock_acquire(struct state *openmp, const struct event *event)
{
	struct openmp_thread *thread = account(openmp, event);
	struct frame *frame = array_last(&thread->frames);
	/* A test of a lock has no region, and does not wait. */
	if (!frame || frame->wait != REGION_LOCK_WAIT) {
		if (frame)
			lock_acquire(openmp, event, frame->context);
		return;
	}
	struct lock_wait wait = lock_acquire(openmp, event, frame->context);
	if (openmp->folded && wait.time) {
		folded_note_holder(openmp, frame->context, wait.holder);
	} else if (openmp->folded && !wait.was_held && !wait.is_private &&
		   thread->in_lock_call >= CERTAIN_LOCK_WAIT) {
		/* The holder's acquisition is folded. */
		uint64_t stalled =
			stall_clock(thread->process, event->time) - thread->stalled_at_lock;
		wait = (struct lock_wait){ .time = excess(thread->in_lock_call, stalled),
					   .was_held = true,
					   .holder = folded_holder(openmp, frame->context) };
	}
	struct membership *membership = array_last(&thread->memberships);
	if (membership) {
		/* The rest of a wait is for a holder without a CPU, or for a CPU afterwards. */
		uint64_t rest = excess(thread->in_lock_call, wait.time);
		uint64_t work = wait.was_held ? 0 : rest;
		membership->preempted += rest - work;
		membership->work += work;
		membership->step_work += work;
		membership->instance->lock_wait += wait.time;
	}
	if (membership && wait.time) {
		add_to_context(&openmp->lock_blame, wait.holder, wait.time);
		if (membership->instance->size > 1)
			add_to_context(&openmp->lock_cost, wait.holder,
				       wait.time / membership->instance->size);
	}
	thread->in_lock_call = 0;
	frame->wait = REGION_CODE;
	set_wait(openmp, event, REGION_CODE);
}

static void on_task_complete(struct state *openmp, const struct event *event)
{
	uint32_t task = openmp->threads[event->location].last_task;
	openmp->results.tasks++;
	if (task != NONE)
		openmp->constructs[task].tasks++;
}

static void on_begin_or_end(struct state *openmp, const struct event *event)
{
	if (!openmp->run->threads[event->location].is_listed)
		return;
	struct openmp_thread *thread = account(openmp, event);
	struct openmp_process *process = thread->process;
	if (!process->has_begun)
		process->begin = process->serial_since = event->time;
	process->has_begun = true;
	process->end = event->time;
	if (thread->has_forked && !openmp->run->threads[event->location].is_worker)
		process->serial_preempted += thread->preempted_then - thread->preempted_at_join;
}

const struct analysis openmp_analysis = {
	.state_size = sizeof(struct state),
	.init = init,
	.on = { [EVENT_BEGIN] = on_begin_or_end,
		[EVENT_END] = on_begin_or_end,
		[EVENT_ENTER] = on_enter,
		[EVENT_LEAVE] = on_leave,
		[EVENT_SAMPLE] = on_sample,
		[EVENT_FORK] = on_fork_or_join,
		[EVENT_JOIN] = on_fork_or_join,
		[EVENT_TEAM_BEGIN] = on_team_begin,
		[EVENT_TEAM_END] = on_team_end,
		[EVENT_TASK_COMPLETE] = on_task_complete,
		[EVENT_LOCK_ACQUIRE] = on_lock_acquire,
		[EVENT_LOCK_RELEASE] = lock_release,
		[EVENT_TOTALS] = folded_take_totals,
		[EVENT_HIDDEN_OFF_CPU] = folded_take_off_cpu },
	.finish = openmp_finish,
	.add_tables = openmp_add_tables,
};

const struct openmp_results *openmp_of(const struct run *run)
{
	return &run_state(run, &openmp_analysis)->results;
}
