#include "writer/perf/watcher.h"

#include "common/table.h"
#include "writer/perf/describe.h"
#include "writer/perf/sources.h"

/** How long a child that the library has announced may take to bring its own events. */
#define GRACE_NS (3 * NS_PER_MS)
/** So much that is queued wakes the drain. */
#define BATCH_BYTES MIB

struct task {
	int pid, tid;
	enum coverage coverage; /**< COVERAGE_UNKNOWN while it waits for events. */
	uint64_t known_since;
	uint64_t deadline; /**< When a waiting task gets events from outside. */
	bool fork_seen;	   /**< So the drain knows its name and mappings. */
	int error;	   /**< Why it has no events. */
};

enum loss {
	LOSS_OVERFLOW,
	LOSS_BACKLOG,
	LOSS_MISSED,
	LOSS_MEMORY,
	LOSS_DESCRIPTORS,
	LOSS_DENIED,
	LOSS_COUNT,
};

static const char *const loss_sentences[LOSS_COUNT] = {
	[LOSS_OVERFLOW] = "perf records found their buffer full; lower --stack-bytes or -F, or "
			  "raise --mmap-pages and ulimit -l",
	[LOSS_BACKLOG] = "samples and switches came faster than the writer could take them; lower "
			 "--stack-bytes or -F, or leave it a core",
	[LOSS_MISSED] = "threads or processes without the library ended before the writer could "
			"open their perf events; they have no samples",
	[LOSS_MEMORY] = "threads have no samples or scheduling for lack of locked memory; raise "
			"ulimit -l or kernel.perf_event_mlock_kb, or lower --stack-bytes",
	[LOSS_DESCRIPTORS] = "threads have no samples or scheduling as the writer ran out of "
			     "descriptors; raise ulimit -Hn",
	[LOSS_DENIED] = "threads have no samples or scheduling as perf may not watch them "
			"(set-user-ID, or another user's); run as that user",
};

struct watcher {
	pthread_mutex_t lock; /**< Guards all below. No other lock is taken under it. */
	const struct perf_plan *plan;
	const struct trace_clock *clock;
	struct area *area;
	bool stopped;
	struct sources sources;
	struct observations queue;
	struct table tasks; /**< By tid. */
	id_list waiting;
	uint64_t losses[LOSS_COUNT], reported[LOSS_COUNT];
	bool throttling_reported;
};

static void unlock(struct watcher *const *watcher)
{
	pthread_mutex_unlock(&(*watcher)->lock);
}

#define LOCK_FOR_SCOPE(watcher)                                                                    \
	__attribute__((cleanup(unlock), unused)) struct watcher *const locked =                    \
		(pthread_mutex_lock(&(watcher)->lock), (watcher))

static struct task *find_task(struct watcher *watcher, int tid)
{
	return table_get_pointer(&watcher->tasks, (uint64_t)tid, 0);
}

/** Its events are settled only now, as one that the writer could not open may open its own. */
static void retire_task(struct watcher *watcher, const struct task *task)
{
	if (task->error == ESRCH)
		watcher->losses[LOSS_MISSED]++;
	else if (task->error == EMFILE || task->error == ENFILE)
		watcher->losses[LOSS_DESCRIPTORS]++;
	else if (task->error == ENOBUFS || task->error == ENOMEM)
		watcher->losses[LOSS_MEMORY]++;
	else if (task->error)
		watcher->losses[LOSS_DENIED]++;
}

static struct task *add_task(struct watcher *watcher, int pid, int tid, uint64_t time)
{
	struct task *task = find_task(watcher, tid);
	if (task) {
		retire_task(watcher, task);
	} else {
		task = xcalloc(1, sizeof(*task));
		table_put(&watcher->tasks, (uint64_t)tid, 0, (uintptr_t)task);
	}
	*task = (struct task){ pid, tid, .known_since = time };
	return task;
}

static void on_task(void *context, const struct observation *seen, bool from_cpu_buffer)
{
	struct watcher *watcher = context;
	struct task *task = find_task(watcher, seen->tid);
	if (seen->kind == OBSERVED_EXEC) {
		/* A thread that calls exec takes over the first thread's id. */
		task = task ? task : add_task(watcher, seen->pid, seen->tid, seen->time);
		task->coverage = from_cpu_buffer ? COVERAGE_INHERITED : COVERAGE_OWN;
		return;
	}
	if (task && task->known_since >= seen->time)
		return;
	task = add_task(watcher, seen->pid, seen->tid, seen->time);
	task->fork_seen = true;
	if (from_cpu_buffer) {
		task->coverage = COVERAGE_INHERITED;
		return;
	}
	bool announced = watcher->area->announced_at + GRACE_NS > seen->time;
	task->deadline = seen->time + (announced ? GRACE_NS : 0);
	array_append(&watcher->waiting, task->tid);
}

struct watcher *watcher_create(const struct perf_plan *plan, const struct trace_clock *clock,
			       struct area *area, uint64_t first_sample_time)
{
	struct watcher *watcher = xcalloc(1, sizeof(*watcher));
	*watcher = (struct watcher){ PTHREAD_MUTEX_INITIALIZER, plan, clock, .area = area };
	sources_init(&watcher->sources, plan, &watcher->queue);
	watcher->sources.on_task = on_task;
	watcher->sources.context = watcher;
	watcher->sources.reader.first_sample_time = first_sample_time;
	return watcher;
}

void watcher_destroy(struct watcher *watcher)
{
	if (!watcher)
		return;
	sources_close(&watcher->sources);
	close(watcher->sources.epoll_fd);
	table_for_each (entry, &watcher->tasks)
		free((void *)(uintptr_t)entry->value);
	table_free(&watcher->tasks);
	observations_free(&watcher->queue);
	array_free(&watcher->waiting);
	free(watcher);
}

int watcher_fd(const struct watcher *watcher)
{
	return watcher->sources.epoll_fd;
}

static bool can_open(const struct watcher *watcher)
{
	return watcher->plan->available && !watcher->stopped;
}

static void open_from_outside(struct watcher *watcher, struct task *task, bool at_exec)
{
	task->coverage = COVERAGE_NONE;
	if (!can_open(watcher))
		return;
	task->coverage = COVERAGE_OWN;
	task->error = sources_open_own(&watcher->sources, task->tid, at_exec);
	if (task->error == ENOBUFS) {
		task->coverage = COVERAGE_INHERITED;
		task->error = sources_open_inherited(&watcher->sources, task->tid, at_exec);
	}
	if (task->error)
		task->coverage = task->error == EACCES ? COVERAGE_DENIED : COVERAGE_NONE;
}

static void expect_if_new(struct watcher *watcher, int pid, int tid)
{
	if (find_task(watcher, tid))
		return;
	add_task(watcher, pid, tid, trace_time(watcher->clock));
	array_append(&watcher->waiting, tid);
}

/** The tasks that a task created before it had events appear in no record. */
static void expect_offspring(struct watcher *watcher, int pid, int tid)
{
	id_list threads = { 0 }, children = { 0 };
	process_list_threads(pid, &threads);
	task_list_children(pid, tid, &children);
	/* After the listing, so that whatever has inherited events is known to have them. */
	sources_read(&watcher->sources);
	array_for_each (thread, &threads)
		expect_if_new(watcher, pid, *thread);
	array_for_each (child, &children) {
		if (*child != getpid())
			expect_if_new(watcher, *child, *child);
	}
	array_free(&threads);
	array_free(&children);
}

/** For a task that has been running unobserved, and so may have done anything. */
static void catch_up(struct watcher *watcher, struct task *task)
{
	uint64_t time = trace_time(watcher->clock);
	open_from_outside(watcher, task, false);
	describe_task(&watcher->queue, time, task->pid, task->tid, false);
	if (task->tid == task->pid)
		describe_mappings(&watcher->queue, time, task->pid, task->tid);
	expect_offspring(watcher, task->pid, task->tid);
}

/** @return Milliseconds until the next one is due, or -1. */
static int serve_waiting(struct watcher *watcher)
{
	uint64_t now = trace_time(watcher->clock), next = UINT64_MAX;
	size_t kept = 0;
	/* The list grows during the loop. */
	for (size_t i = 0; i < watcher->waiting.count; i++) {
		struct task *task = find_task(watcher, watcher->waiting.items[i]);
		if (!task || task->coverage != COVERAGE_UNKNOWN)
			continue;
		if (task->deadline <= now) {
			catch_up(watcher, task);
		} else {
			watcher->waiting.items[kept++] = task->tid;
			next = min_u64(next, task->deadline);
		}
	}
	watcher->waiting.count = kept;
	return kept ? (int)((next - now) / NS_PER_MS) + 1 : -1;
}

int watcher_serve(struct watcher *watcher)
{
	LOCK_FOR_SCOPE(watcher);
	sources_read(&watcher->sources);
	int timeout = serve_waiting(watcher);
	if (watcher->queue.bytes > BATCH_BYTES)
		area_ring_doorbell(watcher->area);
	return timeout;
}

int watcher_await_exec(struct watcher *watcher, int pid)
{
	LOCK_FOR_SCOPE(watcher);
	struct task *task = add_task(watcher, pid, pid, trace_time(watcher->clock));
	open_from_outside(watcher, task, true);
	return task->error;
}

int watcher_attach(struct watcher *watcher, int pid)
{
	LOCK_FOR_SCOPE(watcher);
	struct task *task = add_task(watcher, pid, pid, trace_time(watcher->clock));
	catch_up(watcher, task);
	/* Its first thread may have ended while the others go on. */
	if (task->error == ESRCH && watcher->waiting.count)
		task->error = 0;
	serve_waiting(watcher);
	return task->error;
}

static bool has_events(const struct task *task)
{
	return task->coverage == COVERAGE_OWN || task->coverage == COVERAGE_INHERITED;
}

static void cover(struct watcher *watcher, struct task *task, enum hello_kind kind,
		  const int *events)
{
	uint64_t time = trace_time(watcher->clock);
	/* A thread that brings events comes straight from its creator, which the drain knows. */
	bool as_its_parent = task->fork_seen && events;
	if (events && sources_adopt(&watcher->sources, task->tid, events) == 0) {
		task->coverage = COVERAGE_OWN;
		task->error = 0;
	} else {
		open_from_outside(watcher, task, false);
	}
	if (as_its_parent)
		return;
	describe_task(&watcher->queue, time, task->pid, task->tid, kind == HELLO_PROCESS);
	if (task->tid == task->pid)
		describe_mappings(&watcher->queue, time, task->pid, task->tid);
}

enum coverage watcher_greet(struct watcher *watcher, enum hello_kind kind, int pid, int tid,
			    const int *events)
{
	LOCK_FOR_SCOPE(watcher);
	sources_read(&watcher->sources);
	struct task *task = find_task(watcher, tid);
	if (!task || task->pid != pid)
		task = add_task(watcher, pid, tid, trace_time(watcher->clock));
	if (events && (has_events(task) || !can_open(watcher))) {
		for (size_t i = 0; i < THREAD_EVENT_COUNT; i++)
			close(events[i]);
		events = NULL;
	}
	if (!has_events(task))
		cover(watcher, task, kind, events);
	if (kind == HELLO_INHERIT && task->coverage == COVERAGE_OWN && can_open(watcher) &&
	    sources_open_inherited(&watcher->sources, tid, false) == 0)
		task->coverage = COVERAGE_INHERITED;
	return task->coverage;
}

bool watcher_knows(struct watcher *watcher, int pid)
{
	LOCK_FOR_SCOPE(watcher);
	sources_read(&watcher->sources);
	return find_task(watcher, pid);
}

size_t watcher_count_running(struct watcher *watcher, int except_pid)
{
	LOCK_FOR_SCOPE(watcher);
	/* A process may fork and end between a look at the buffers and a look at it. */
	size_t running = 0;
	for (size_t known = SIZE_MAX; !running && known != watcher->tasks.count;) {
		known = watcher->tasks.count;
		table_for_each (entry, &watcher->tasks) {
			const struct task *task = (void *)(uintptr_t)entry->value;
			running += task->tid == task->pid && task->pid != except_pid &&
				   process_runs(task->pid);
		}
		sources_read(&watcher->sources);
	}
	return running;
}

static void report_losses(struct watcher *watcher)
{
	const struct sources *sources = &watcher->sources;
	watcher->losses[LOSS_OVERFLOW] =
		max_u64(sources->reader.lost_by_kernel, sources->lost_by_counters);
	watcher->losses[LOSS_BACKLOG] = sources->reader.lost_by_backlog;
	struct observation seen = { trace_time(watcher->clock), .kind = OBSERVED_LOSS };
	for (size_t i = 0; i < LOSS_COUNT; i++) {
		seen.lost_count = watcher->losses[i] - watcher->reported[i];
		watcher->reported[i] = watcher->losses[i];
		if (seen.lost_count)
			observations_add_text(&watcher->queue, &seen, loss_sentences[i], KIB);
	}
	seen.kind = OBSERVED_NOTE;
	if (sources->reader.throttles && !watcher->throttling_reported)
		observations_add_text(&watcher->queue, &seen,
				      "the kernel paused sampling at times to bound its cost, so "
				      "samples are missing; sample less often",
				      KIB);
	watcher->throttling_reported = sources->reader.throttles;
}

void watcher_sweep(struct watcher *watcher)
{
	LOCK_FOR_SCOPE(watcher);
	sources_prune(&watcher->sources);
	serve_waiting(watcher);
	id_list gone = { 0 };
	table_for_each (entry, &watcher->tasks) {
		const struct task *task = (void *)(uintptr_t)entry->value;
		if (task->coverage != COVERAGE_UNKNOWN && !task_exists(task->pid, task->tid))
			array_append(&gone, task->tid);
	}
	struct observation seen = { trace_time(watcher->clock), .kind = OBSERVED_GONE };
	array_for_each (tid, &gone) {
		AUTO_FREE struct task *task = find_task(watcher, *tid);
		seen.pid = task->pid;
		seen.tid = task->tid;
		observations_add(&watcher->queue, &seen, 0);
		retire_task(watcher, task);
		table_remove(&watcher->tasks, (uint64_t)*tid, 0);
	}
	array_free(&gone);
	report_losses(watcher);
}

void watcher_stop(struct watcher *watcher)
{
	LOCK_FOR_SCOPE(watcher);
	sources_close(&watcher->sources);
	watcher->stopped = true;
	table_for_each (entry, &watcher->tasks) {
		struct task *task = (void *)(uintptr_t)entry->value;
		if (task->coverage == COVERAGE_UNKNOWN && !task_exists(task->pid, task->tid))
			task->error = ESRCH;
		retire_task(watcher, task);
		task->error = 0;
		task->coverage = COVERAGE_NONE;
	}
	report_losses(watcher);
}

uint64_t watcher_collect(struct watcher *watcher, struct observations *to)
{
	LOCK_FOR_SCOPE(watcher);
	uint64_t horizon = trace_time(watcher->clock);
	sources_read(&watcher->sources);
	/* This read may have used up the wake-up that a fork gave the main thread. */
	serve_waiting(watcher);
	array_for_each (seen, &watcher->queue.list)
		array_append(&to->list, *seen);
	watcher->queue.list.count = 0;
	watcher->queue.bytes = 0;
	return horizon;
}
