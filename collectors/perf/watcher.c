#include "collectors/perf/watcher.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "base/lock.h"
#include "base/mapping.h"
#include "collectors/counters/threads.h"
#include "collectors/perf/describe.h"
#include "collectors/perf/losses.h"
#include "collectors/perf/native_clock.h"
#include "collectors/perf/outreach.h"

struct watcher {
	pthread_mutex_t lock; /**< Guards all below. No other lock is taken under it. */
	struct shm *shm;
	int alarm_fd; /**< Tells the caller of watcher_serve() that its timeout is out of date. */
	struct outreach outreach;
	struct losses losses;
	struct thread_counters *counters; /**< NULL without any. */
	uint64_t searched_sequence;	  /**< Earlier observations were searched for mappings. */
};

struct watcher *watcher_create(const struct perf_plan *plan, const struct trace_clock *clock,
			       struct shm *shm, uint64_t first_sample_time)
{
	struct watcher *watcher = xcalloc(1, sizeof(*watcher));
	*watcher = (struct watcher){
		PTHREAD_MUTEX_INITIALIZER,
		shm,
		eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.outreach = { clock, .roster.shm = shm, .can_open = plan->available },
	};
	struct sources *sources = &watcher->outreach.sources;
	sources_init(sources, plan, &watcher->outreach.roster, &watcher->outreach.queue);
	sources->reader.first_sample_time = first_sample_time;
	if (plan->available && !plan->events[EVENT_SAMPLER].use_clockid) {
		clock_map_init(&sources->reader.times, clock, native_clock_read);
		eventfd_write(watcher->alarm_fd, 1);
	}
	epoll_ctl(sources->epoll_fd, EPOLL_CTL_ADD, watcher->alarm_fd,
		  &(struct epoll_event){ EPOLLIN, { .fd = watcher->alarm_fd } });
	return watcher;
}

void watcher_destroy(struct watcher *watcher)
{
	if (!watcher)
		return;
	thread_counters_destroy(watcher->counters);
	sources_close(&watcher->outreach.sources);
	close(watcher->outreach.sources.epoll_fd);
	close(watcher->alarm_fd);
	roster_deinit(&watcher->outreach.roster);
	observations_free(&watcher->outreach.queue);
	free(watcher);
}

void watcher_count(struct watcher *watcher, const struct counter_plan *plan, uint64_t window_start,
		   uint64_t window_end)
{
	struct outreach *outreach = &watcher->outreach;
	watcher->counters = thread_counters_create(plan, &outreach->sources, outreach->clock,
						   window_start, window_end);
}

int watcher_fd(const struct watcher *watcher)
{
	return watcher->outreach.sources.epoll_fd;
}

static uint64_t now(const struct watcher *watcher)
{
	return trace_time(watcher->outreach.clock);
}

/** Only this thread can read perf's clock. @return The milliseconds for which that holds good. */
static int compare_clocks(struct clock_map *times)
{
	clock_map_update(times);
	/* The line is trusted for no longer than it has been watched. */
	return (int)min_u64((times->newest.time - times->oldest.time) / NS_PER_MS + 1, 250);
}

/** The drain must see a user's binary before a script can remove it. */
static bool has_new_user_binary(struct watcher *watcher)
{
	const struct observations *queue = &watcher->outreach.queue;
	uint64_t first = watcher->searched_sequence;
	watcher->searched_sequence = queue->next_sequence;
	for (size_t i = queue->list.count; i-- && queue->list.items[i]->sequence >= first;) {
		const struct observation *seen = queue->list.items[i];
		const char *path = (const char *)seen->data;
		if (seen->kind == OBSERVED_MAPPING && *path == '/' && seen->mapping.inode &&
		    !is_system_binary(path))
			return true;
	}
	return false;
}

int watcher_serve(struct watcher *watcher)
{
	LOCK_FOR_SCOPE(watcher);
	eventfd_read(watcher->alarm_fd, &(eventfd_t){ 0 });
	struct clock_map *times = &watcher->outreach.sources.reader.times;
	int next_comparison = times->clock ? compare_clocks(times) : -1;
	sources_read(&watcher->outreach.sources);
	int timeout = outreach_serve(&watcher->outreach);
	thread_counters_serve(watcher->counters);
	if (timeout < 0 || (next_comparison >= 0 && next_comparison < timeout))
		timeout = next_comparison;
	if (has_new_user_binary(watcher) || watcher->outreach.queue.bytes > BATCH_BYTES)
		shm_wake_drain(watcher->shm);
	return timeout;
}

/** For other threads, whose reads use up the wake-up that a fork gave the main thread. */
static void serve_aside(struct watcher *watcher)
{
	sources_read(&watcher->outreach.sources);
	if (outreach_serve(&watcher->outreach) >= 0)
		eventfd_write(watcher->alarm_fd, 1);
	thread_counters_serve(watcher->counters);
}

int watcher_await_exec(struct watcher *watcher, int pid)
{
	LOCK_FOR_SCOPE(watcher);
	struct task *task = roster_add(&watcher->outreach.roster, pid, pid, now(watcher));
	outreach_open(&watcher->outreach, task, true);
	thread_counters_admit(watcher->counters, pid, pid, true);
	return task->error;
}

int watcher_attach(struct watcher *watcher, int pid)
{
	LOCK_FOR_SCOPE(watcher);
	if (pid == getpid() || !task_exists(pid, pid) || !process_runs(pid))
		return ESRCH;
	struct roster *roster = &watcher->outreach.roster;
	struct task *task = roster_add(roster, pid, pid, now(watcher));
	roster_wait(roster, task, 0);
	serve_aside(watcher);
	/* Its first thread may have ended while the others go on. */
	roster_for_each (other, roster) {
		if (other->pid == pid && other->source)
			task->error = task->error == ESRCH ? 0 : task->error;
	}
	return task->error;
}

static bool has_events(const struct task *task)
{
	return task->event_mode == EVENT_MODE_OWN || task->event_mode == EVENT_MODE_INHERITED;
}

static void cover(struct watcher *watcher, struct task *task, enum register_kind kind,
		  const int *events)
{
	struct outreach *outreach = &watcher->outreach;
	uint64_t time = now(watcher);
	/* A thread that brings events comes straight from its creator, which the drain knows. */
	bool as_its_parent = task->creator && events && task->event_mode == EVENT_MODE_UNKNOWN;
	if (events && sources_adopt(&outreach->sources, task->tid, events) == 0) {
		task->event_mode = EVENT_MODE_OWN;
		task->source = outreach->sources.newest;
		task->error = 0;
	} else {
		outreach_open(outreach, task, false);
	}
	outreach_consider_creator(outreach, task, false);
	if (as_its_parent)
		return;
	describe_task(&outreach->queue, time, task->pid, task->tid, kind == REGISTER_PROCESS);
	if (task->tid == task->pid)
		describe_mappings(&outreach->queue, time, task->pid, task->tid);
}

enum event_mode watcher_greet(struct watcher *watcher, enum register_kind kind, int pid, int tid,
			      const int *events)
{
	LOCK_FOR_SCOPE(watcher);
	struct outreach *outreach = &watcher->outreach;
	sources_read(&outreach->sources);
	struct task *task = roster_find(&outreach->roster, tid);
	if (!task || task->pid != pid || task->ended)
		task = roster_add(&outreach->roster, pid, tid, now(watcher));
	if (events && (has_events(task) || !outreach->can_open)) {
		for (size_t i = 0; i < THREAD_EVENT_COUNT; i++)
			close(events[i]);
		events = NULL;
	}
	if (!has_events(task))
		cover(watcher, task, kind, events);
	if (kind == REGISTER_INHERITED)
		outreach_promote(outreach, task);
	thread_counters_admit(watcher->counters, pid, tid, false);
	/* It is waiting for this answer, so it is in no fork. */
	task->may_be_in_fork = false;
	return task->event_mode;
}

void watcher_note_rank(struct watcher *watcher, int pid, uint32_t rank)
{
	LOCK_FOR_SCOPE(watcher);
	struct observation seen = {
		now(watcher), 0, OBSERVED_RANK, pid, pid, NO_CPU, .rank = rank
	};
	observations_add(&watcher->outreach.queue, &seen, 0);
}

bool watcher_knows(struct watcher *watcher, int pid)
{
	LOCK_FOR_SCOPE(watcher);
	sources_read(&watcher->outreach.sources);
	const struct task *task = roster_find(&watcher->outreach.roster, pid);
	/* The id may have passed to a stranger since. */
	return task && task->pid == pid && process_is_older(pid, now(watcher) - task->known_since);
}

size_t watcher_count_running(struct watcher *watcher, int except_pid)
{
	LOCK_FOR_SCOPE(watcher);
	const struct roster *roster = &watcher->outreach.roster;
	/* A process may fork and end between a look at the buffers and a look at it. */
	size_t running = 0;
	for (size_t known = SIZE_MAX; !running && known != roster->tasks.count;) {
		known = roster->tasks.count;
		roster_for_each (task, roster)
			running += task->tid == task->pid && task->pid != except_pid &&
				   process_runs(task->pid);
		serve_aside(watcher);
	}
	return running;
}

struct task_check {
	int pid, tid;
	bool unwatched; /**< No record tells of its name. */
	bool gone;
};

typedef ARRAY(struct task_check) task_checks;

static task_checks list_tasks(struct watcher *watcher)
{
	LOCK_FOR_SCOPE(watcher);
	task_checks checks = { 0 };
	roster_for_each (task, &watcher->outreach.roster)
		array_append(&checks, (struct task_check){ task->pid, task->tid,
							   .unwatched = !has_events(task) });
	return checks;
}

static void conclude_check(struct watcher *watcher, const struct task_check *check, uint64_t time)
{
	LOCK_FOR_SCOPE(watcher);
	struct outreach *outreach = &watcher->outreach;
	struct task *task = roster_find(&outreach->roster, check->tid);
	if (!task || task->pid != check->pid || task->known_since > time)
		return;
	if (!check->gone) {
		describe_name(&outreach->queue, time, task->pid, task->tid);
	} else if (task->event_mode != EVENT_MODE_UNKNOWN) {
		struct observation gone = { now(watcher), 0,	     OBSERVED_GONE,
					    task->pid,	  task->tid, .cpu = NO_CPU };
		observations_add(&outreach->queue, &gone, 0);
		roster_remove(&outreach->roster, task);
	}
}

static void prune(struct watcher *watcher)
{
	LOCK_FOR_SCOPE(watcher);
	sources_prune(&watcher->outreach.sources);
	serve_aside(watcher);
}

/* Thousands of system calls under the lock would leave the buffers unread for too long. */
void watcher_sweep(struct watcher *watcher)
{
	task_checks checks = list_tasks(watcher);
	array_for_each (check, &checks)
		check->gone = !task_exists(check->pid, check->tid);
	uint64_t time = now(watcher);
	/* The last records of those that are gone must find them still known. */
	prune(watcher);
	array_for_each (check, &checks) {
		if (check->gone || check->unwatched)
			conclude_check(watcher, check, time);
	}
	array_free(&checks);
	LOCK_FOR_SCOPE(watcher);
	losses_report(&watcher->losses, &watcher->outreach.sources, now(watcher));
	thread_counters_report(watcher->counters);
}

void watcher_stop(struct watcher *watcher)
{
	LOCK_FOR_SCOPE(watcher);
	struct outreach *outreach = &watcher->outreach;
	if (watcher->counters)
		sources_read(&outreach->sources);
	thread_counters_destroy(watcher->counters);
	watcher->counters = NULL;
	sources_close(&outreach->sources);
	roster_for_each (task, &outreach->roster) {
		if (outreach->can_open && task->event_mode == EVENT_MODE_UNKNOWN &&
		    !task_exists(task->pid, task->tid))
			task->error = ESRCH;
		roster_settle(&outreach->roster, task);
		task->event_mode = EVENT_MODE_NONE;
	}
	outreach->can_open = false;
	losses_report(&watcher->losses, &outreach->sources, now(watcher));
}

uint64_t watcher_collect(struct watcher *watcher, struct observations *to)
{
	LOCK_FOR_SCOPE(watcher);
	uint64_t horizon = now(watcher);
	serve_aside(watcher);
	thread_counters_hand_over(watcher->counters);
	observations_move(&watcher->outreach.queue, to);
	return horizon;
}
