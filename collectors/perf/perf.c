#include "collectors/perf/perf.h"

#include <sys/eventfd.h>

#include "base/epoll.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/mapping.h"
#include "collectors/events/open.h"
#include "collectors/events/resolve.h"
#include "collectors/perf/attach.h"
#include "collectors/perf/check.h"
#include "collectors/perf/inspector.h"
#include "collectors/perf/losses.h"
#include "collectors/perf/native_clock.h"
#include "collectors/perf/synthesize.h"
#include "collectors/perf/thread_counters.h"

struct perf_state {
	struct perf_plan plan;
	struct counter_plan counter_plan;
	const struct collector_context *context; /**< NULL until it is opened. */
	struct inspector *inspector;		 /**< May be NULL. */

	pthread_mutex_t lock; /**< Guards all below. No other lock is taken under it. */
	int alarm_fd;	      /**< Tells the main thread that its timeout is out of date. */
	struct attacher attacher;
	struct losses losses;
	struct thread_counters *counters; /**< NULL without any. */
	uint64_t searched_sequence;	  /**< Earlier observations were searched for mappings. */
};

static bool prepare(void *state, const struct collector_context *context, struct run_plan *run)
{
	struct perf_state *perf = state;
	perf->plan = (struct perf_plan){ .options = &run_options,
					 .settings = perf_settings,
					 .pid = context->first_pid,
					 .notes = &run->notes };
	/* In system mode the CPUs take the samples and the counters, so nothing is taken twice. */
	if (run_options.all_cpus)
		perf->plan.settings.sampling = CHOICE_OFF;
	if (!perf_plan_complete(&perf->plan))
		return false;
	run->thread_events = perf->plan.available ? perf->plan.events : NULL;
	if (run_options.all_cpus)
		return true;
	perf_plan_publish(&perf->plan, run);
	if (!counter_plan_init(&perf->counter_plan, &perf->plan.events[EVENT_SAMPLER], &run->notes))
		return false;
	run->counters = &perf->counter_plan.layout;
	run->threads_have_counters = perf->counter_plan.groups.count;
	return true;
}

static uint64_t now(const struct perf_state *perf)
{
	return trace_time(perf->attacher.clock);
}

/** Only this thread can read perf's clock. @return The milliseconds for which that holds good. */
static int compare_clocks(struct clock_map *times)
{
	clock_map_update(times);
	/* The line is trusted for no longer than it has been watched. */
	return (int)min_u64((times->newest.time - times->oldest.time) / NS_PER_MS + 1, 250);
}

/** The drain must see a user's binary before a script can remove it. */
static bool has_new_user_binary(struct perf_state *perf)
{
	const struct observations *queue = &perf->attacher.queue;
	uint64_t first = perf->searched_sequence;
	perf->searched_sequence = queue->next_sequence;
	for (size_t i = queue->list.count; i-- && queue->list.items[i]->sequence >= first;) {
		const struct observation *seen = queue->list.items[i];
		const char *path = (const char *)seen->data;
		if (seen->kind == OBSERVED_MAPPING && *path == '/' && seen->mapping.inode &&
		    !is_system_binary(path))
			return true;
	}
	return false;
}

static void wake_drain_if_due(struct perf_state *perf)
{
	if (has_new_user_binary(perf) || perf->attacher.queue.bytes > BATCH_BYTES)
		shm_wake_drain(perf->context->shm);
}

static int handle_input(void *state, bool is_readable)
{
	/* Another thread's reading may have used up the readiness. */
	(void)is_readable;
	struct perf_state *perf = state;
	LOCK_FOR_SCOPE(perf);
	eventfd_read(perf->alarm_fd, &(eventfd_t){ 0 });
	struct clock_map *times = &perf->attacher.sets.reader.times;
	int next_comparison = times->clock ? compare_clocks(times) : -1;
	event_sets_read(&perf->attacher.sets);
	int timeout = attach_waiting_tasks(&perf->attacher);
	thread_counters_update(perf->counters);
	wake_drain_if_due(perf);
	return sooner_timeout(timeout, next_comparison);
}

/** For other threads, whose reads use up the wake-up that a fork gave the main thread. */
static void read_from_other_thread(struct perf_state *perf)
{
	event_sets_read(&perf->attacher.sets);
	if (attach_waiting_tasks(&perf->attacher) >= 0)
		eventfd_write(perf->alarm_fd, 1);
	thread_counters_update(perf->counters);
}

static void read_for_inspector(void *perf)
{
	read_from_other_thread(perf);
	wake_drain_if_due(perf);
}

static void await_exec(struct perf_state *perf, int pid)
{
	struct task *task = task_table_add(&perf->attacher.tasks, pid, pid, now(perf));
	attach_task(&perf->attacher, task, true);
	thread_counters_add(perf->counters, pid, pid, true);
}

/** With its threads and descendants. @return 0 or an errno. */
static int attach_process(struct perf_state *perf, int pid)
{
	if (pid == getpid() || !task_exists(pid, pid) || !process_runs(pid))
		return ESRCH;
	struct task_table *tasks = &perf->attacher.tasks;
	struct task *task = task_table_add(tasks, pid, pid, now(perf));
	task_table_wait(tasks, task, 0);
	read_from_other_thread(perf);
	/* Its first thread may have ended while the others go on. */
	hash_map_for_each_pointer (struct task, other, &tasks->by_tid) {
		if (other->pid == pid && other->event_set && task->error == ESRCH)
			task->error = 0;
	}
	return task->error;
}

static bool follow_first_process(struct perf_state *perf)
{
	int pid = perf->context->first_pid, error = 0;
	if (perf->context->mode == MODE_LAUNCHED)
		await_exec(perf, pid);
	else if (perf->context->mode == MODE_ATTACHED && pid)
		error = attach_process(perf, pid);
	if (error == ESRCH)
		log_error("there is no process %d; find its id with pgrep or ps", pid);
	else if (is_denial(error))
		log_error("may not watch process %d: it is another user's, or not dumpable; run "
			  "lo2s-run as its user or as root",
			  pid);
	else if (error)
		log_error("cannot watch process %d: %s; raise ulimit -l and -n", pid,
			  strerror(error));
	return !error;
}

static bool open_perf(void *state, const struct collector_context *context)
{
	struct perf_state *perf = state;
	const struct perf_plan *plan = &perf->plan;
	perf->context = context;
	pthread_mutex_init(&perf->lock, NULL);
	perf->alarm_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	perf->attacher = (struct attacher){ .clock = context->clock,
					    .tasks.shm = context->shm,
					    .tasks.lists_blocked = plan->reads_blocked_stacks,
					    .tasks.lists_sampled = plan->samples_faults,
					    .can_open = plan->available };
	struct event_sets *sets = &perf->attacher.sets;
	event_sets_init(sets, plan, &perf->attacher.tasks, &perf->attacher.queue,
			context->epoll_fd);
	sets->reader.first_sample_time = context->window_start;
	if (plan->available && !plan->events[EVENT_SAMPLER].use_clockid) {
		clock_map_init(&sets->reader.times, context->clock, native_clock_read);
		eventfd_write(perf->alarm_fd, 1);
	}
	epoll_watch(sets->epoll_fd, perf->alarm_fd, EPOLLIN);
	perf->counters = thread_counters_create(&perf->counter_plan, sets, context);
	if (!follow_first_process(perf))
		return false;
	perf->inspector = inspector_start(&(struct inspected){
		&perf->attacher, &perf->lock, read_for_inspector, perf, context->window_start });
	return true;
}

static void close_perf(void *state)
{
	struct perf_state *perf = state;
	inspector_stop(perf->inspector);
	if (perf->context) {
		thread_counters_destroy(perf->counters);
		event_sets_close(&perf->attacher.sets);
		close(perf->alarm_fd);
		task_table_deinit(&perf->attacher.tasks);
		observations_free(&perf->attacher.queue);
	}
	counter_plan_deinit(&perf->counter_plan);
}

static void on_register(void *state, struct registration *thread)
{
	struct perf_state *perf = state;
	LOCK_FOR_SCOPE(perf);
	thread->event_mode = attach_registered(&perf->attacher, thread);
	thread_counters_add(perf->counters, thread->pid, thread->tid, false);
	if (thread->rank == NO_RANK)
		return;
	struct observation seen =
		task_observation(OBSERVED_RANK, now(perf), thread->pid, thread->pid);
	seen.rank = (uint32_t)thread->rank;
	observations_add(&perf->attacher.queue, &seen, 0);
}

bool perf_knows_process(struct perf_state *perf, int pid)
{
	LOCK_FOR_SCOPE(perf);
	event_sets_read(&perf->attacher.sets);
	const struct task *task = task_table_find(&perf->attacher.tasks, pid);
	/* The id may have passed to a stranger since. */
	return task && task->pid == pid && process_is_older(pid, now(perf) - task->known_since);
}

size_t perf_count_running(struct perf_state *perf, int except_pid)
{
	LOCK_FOR_SCOPE(perf);
	const struct task_table *tasks = &perf->attacher.tasks;
	/* A process may fork and end between a look at the buffers and a look at it. */
	size_t running = 0;
	for (size_t known = SIZE_MAX; !running && known != tasks->by_tid.count;) {
		known = tasks->by_tid.count;
		hash_map_for_each_pointer (struct task, task, &tasks->by_tid)
			if (task->tid == task->pid && task->pid != except_pid &&
			    process_runs(task->pid))
				running++;
		read_from_other_thread(perf);
	}
	return running;
}

struct task_check {
	int pid, tid;
	bool unwatched; /**< No record tells of its name. */
	bool gone;
};

typedef ARRAY(struct task_check) task_checks;

static task_checks list_tasks(struct perf_state *perf)
{
	LOCK_FOR_SCOPE(perf);
	task_checks checks = { 0 };
	hash_map_for_each_pointer (struct task, task, &perf->attacher.tasks.by_tid)
		array_append(&checks, (struct task_check){ .pid = task->pid,
							   .tid = task->tid,
							   .unwatched = !task_has_events(task) });
	return checks;
}

static void conclude_check(struct perf_state *perf, const struct task_check *check, uint64_t time)
{
	LOCK_FOR_SCOPE(perf);
	struct attacher *attacher = &perf->attacher;
	struct task *task = task_table_find(&attacher->tasks, check->tid);
	if (!task || task->pid != check->pid || task->known_since > time)
		return;
	if (!check->gone) {
		synthesize_name(&attacher->queue, time, task->pid, task->tid);
	} else if (task->event_mode != EVENT_MODE_UNKNOWN) {
		struct observation gone =
			task_observation(OBSERVED_GONE, now(perf), task->pid, task->tid);
		observations_add(&attacher->queue, &gone, 0);
		task_table_remove(&attacher->tasks, task);
	}
}

static void prune(struct perf_state *perf)
{
	LOCK_FOR_SCOPE(perf);
	event_sets_prune(&perf->attacher.sets);
	read_from_other_thread(perf);
}

/**
 * Forgets the tasks that have ended, and queues the losses so far. Thousands of system calls under
 * the lock would leave the buffers unread for too long.
 */
static void sweep(void *state)
{
	struct perf_state *perf = state;
	AUTO_ARRAY task_checks checks = list_tasks(perf);
	array_for_each (check, &checks)
		check->gone = !task_exists(check->pid, check->tid);
	uint64_t time = now(perf);
	/* The last records of those that are gone must find them still known. */
	prune(perf);
	array_for_each (check, &checks) {
		if (check->gone || check->unwatched)
			conclude_check(perf, check, time);
	}
	LOCK_FOR_SCOPE(perf);
	losses_report(&perf->losses, &perf->attacher.sets, now(perf));
	thread_counters_report(perf->counters);
}

/** Closes all events. Tasks are still counted. */
static void stop(void *state)
{
	struct perf_state *perf = state;
	inspector_stop(perf->inspector);
	perf->inspector = NULL;
	LOCK_FOR_SCOPE(perf);
	struct attacher *attacher = &perf->attacher;
	if (perf->counters)
		event_sets_read(&attacher->sets);
	thread_counters_destroy(perf->counters);
	perf->counters = NULL;
	event_sets_close(&attacher->sets);
	hash_map_for_each_pointer (struct task, task, &attacher->tasks.by_tid) {
		if (attacher->can_open && task->event_mode == EVENT_MODE_UNKNOWN &&
		    !task_exists(task->pid, task->tid))
			task->error = ESRCH;
		task_table_count_error(&attacher->tasks, task);
		task->event_mode = EVENT_MODE_NONE;
	}
	attacher->can_open = false;
	losses_report(&perf->losses, &attacher->sets, now(perf));
}

static void slow_sampling(void *state, weight_bits_getter *get, void *argument)
{
	struct perf_state *perf = state;
	LOCK_FOR_SCOPE(perf);
	event_sets_slow_sampling(&perf->attacher.sets, get, argument);
	read_from_other_thread(perf);
}

static void collect(void *state, struct observations *to)
{
	struct perf_state *perf = state;
	LOCK_FOR_SCOPE(perf);
	read_from_other_thread(perf);
	thread_counters_hand_over(perf->counters);
	observations_move(&perf->attacher.queue, to);
}

const struct collector perf_collector = {
	.name = "perf",
	.state_size = sizeof(struct perf_state),
	.check = perf_check,
	.list_option = "list-events",
	.print_list = event_print_list,
	.prepare = prepare,
	.open = open_perf,
	.has_inputs = true,
	.handle_input = handle_input,
	.on_register = on_register,
	.collect = collect,
	.sweep = sweep,
	.slow_sampling = slow_sampling,
	.stop = stop,
	.close = close_perf,
};
