#include "collectors/perf/inspector.h"

#include "base/lock.h"
#include "base/thread.h"
#include "collectors/perf/wait_reader.h"

/* Looks grow rarer with the run's length, so each doubling of that adds as many. */
#define SHORTEST_PERIOD (10 * NS_PER_MS)
#define LONGEST_PERIOD NS_PER_S
#define PERIODS_PER_RUN 200
/** The same for a time in which there has been nothing to look at. */
#define PERIODS_PER_QUIET_TIME 4
/* Beyond these, the next look comes later. */
#define READS_PER_PERIOD 2
#define READ_BURST 2048
/** A thread's faults are counted again once it has grown older by this share. */
#define COUNTS_PER_LIFETIME 16
/* Fewer faults take a few percent of a thread's time at most. */
#define MANY_FAULTS (4 * PAGE_FAULT_PERIOD)
#define MANY_FAULTS_PER_SECOND 10000
/** A read can hang, as on a mapped file whose server is gone. */
#define STOP_TIMEOUT_S 2

struct inspector {
	struct inspected shared;
	struct trace_clock clock;
	pthread_t thread;
	pthread_mutex_t lock; /**< Held while the thread uses what is shared. It is taken first. */
	_Atomic uint32_t is_stopped;
	char *stack;
	size_t stack_capacity;
	uint64_t read_count, denials;
	uint64_t quiet_since;
};

struct visit {
	int pid, tid;
	bool has_holder;
	uint64_t page_faults;
};

struct look {
	uint64_t time, period;
	ARRAY(struct visit) blocked, sampled;
	struct observations waits;
};

static void choose_blocked(struct task_table *tasks, struct look *look)
{
	size_t kept = 0;
	array_for_each (tid, &tasks->blocked) {
		struct task *task = task_table_find(tasks, *tid);
		if (!task || !task->is_listed_as_blocked)
			continue;
		if (task->look_at > look->time) {
			tasks->blocked.items[kept++] = *tid;
			continue;
		}
		if (task->look_at && !task->ended)
			array_append(&look->blocked,
				     (struct visit){ .pid = task->pid, .tid = *tid });
		task->look_at = 0;
		task->is_listed_as_blocked = false;
	}
	tasks->blocked.count = kept;
}

static void choose_sampled(struct task_table *tasks, struct look *look)
{
	array_for_each (tid, &tasks->sampled) {
		struct task *task = task_table_find(tasks, *tid);
		if (!task)
			continue;
		task->is_listed_as_sampled = false;
		uint64_t age = excess(look->time, task->known_since);
		if (task->fault_event_set != task->event_set && !task->ended &&
		    look->time >= task->faults_counted_at + age / COUNTS_PER_LIFETIME)
			array_append(&look->sampled,
				     (struct visit){ .pid = task->pid, .tid = *tid });
	}
	tasks->sampled.count = 0;
}

static void choose_tasks(const struct inspected *shared, struct look *look)
{
	shared->read_buffers(shared->argument);
	look->time = trace_time(shared->attacher->clock);
	choose_blocked(&shared->attacher->tasks, look);
	choose_sampled(&shared->attacher->tasks, look);
}

static void visit_tasks(struct inspector *inspector, struct look *look)
{
	array_for_each (visit, &look->blocked) {
		struct observation wait =
			task_observation(OBSERVED_WAIT, 0, visit->pid, visit->tid);
		int error = wait_read(&wait, &inspector->clock, inspector->stack,
				      inspector->stack_capacity);
		inspector->denials += error == EPERM || error == EACCES;
		if (error)
			continue;
		inspector->read_count++;
		visit->has_holder = wait.wait.holder;
		wait.wait.period = (uint32_t)min_u64(look->period / NS_PER_US, UINT32_MAX);
		memcpy(observations_add(&look->waits, &wait, wait.wait.stack_size)->data,
		       inspector->stack, wait.wait.stack_size);
	}
	array_for_each (visit, &look->sampled) {
		struct task_status status;
		if (task_status_read(visit->pid, visit->tid, &status))
			visit->page_faults = status.page_faults;
	}
}

static void consider_faults(struct attacher *attacher, struct task *task, uint64_t faults,
			    uint64_t time)
{
	uint64_t since = task->faults_counted_at ? task->faults_counted_at : task->known_since;
	uint64_t gained = excess(faults, task->page_faults);
	task->page_faults = faults;
	task->faults_counted_at = time;
	if (faults < MANY_FAULTS ||
	    gained < excess(time, since) / (NS_PER_S / MANY_FAULTS_PER_SECOND))
		return;
	task->fault_event_set = task->event_set;
	event_sets_sample_faults(&attacher->sets, task);
}

static void take_results(const struct inspected *shared, struct look *look)
{
	struct attacher *attacher = shared->attacher;
	observations_move(&look->waits, &attacher->queue);
	array_for_each (visit, &look->blocked) {
		struct task *task = task_table_find(&attacher->tasks, visit->tid);
		/* A long wait for a lock is read again, as its holder may do other things later. */
		if (task && visit->has_holder && task->switched_at < look->time) {
			task_table_switch(&attacher->tasks, task, task->switched_at, true);
			task->look_at = look->time + (look->time - task->switched_at) / 2;
		}
	}
	array_for_each (visit, &look->sampled) {
		struct task *task = task_table_find(&attacher->tasks, visit->tid);
		if (task && task->pid == visit->pid && task->fault_event_set != task->event_set)
			consider_faults(attacher, task, visit->page_faults, look->time);
	}
}

static void with_shared(struct inspector *inspector,
			void (*step)(const struct inspected *, struct look *), struct look *look)
{
	LOCK_FOR_SCOPE(inspector);
	if (inspector->is_stopped)
		return;
	pthread_mutex_lock(inspector->shared.lock);
	step(&inspector->shared, look);
	pthread_mutex_unlock(inspector->shared.lock);
}

/** @return How many blocked threads there were. */
static size_t take_look(struct inspector *inspector, uint64_t period)
{
	struct look look = { .period = period };
	with_shared(inspector, choose_tasks, &look);
	visit_tasks(inspector, &look);
	size_t count = look.blocked.count;
	if (count || look.sampled.count) {
		with_shared(inspector, take_results, &look);
		inspector->quiet_since = look.time;
	}
	array_free(&look.blocked);
	array_free(&look.sampled);
	observations_free(&look.waits);
	return count;
}

static double period_at(const struct inspector *inspector, uint64_t start, uint64_t now)
{
	uint64_t quiet_time = excess(now, max_u64(inspector->quiet_since, start));
	uint64_t period =
		max_u64((now - start) / PERIODS_PER_RUN, quiet_time / PERIODS_PER_QUIET_TIME);
	return (double)min_u64(max_u64(period, SHORTEST_PERIOD), LONGEST_PERIOD);
}

static void *run(void *argument)
{
	struct inspector *inspector = argument;
	uint64_t start = max_u64(trace_time(&inspector->clock), inspector->shared.window_start);
	uint64_t last = start, due = start + SHORTEST_PERIOD;
	double credit = READ_BURST;
	for (unsigned seed = 1; !inspector->is_stopped;) {
		uint64_t now = trace_time(&inspector->clock);
		if (now < due) {
			futex_wait(&inspector->is_stopped, 0, due - now);
			continue;
		}
		size_t reads = take_look(inspector, now - last);
		double period = period_at(inspector, start, now);
		credit += (double)(now - last) / period * READS_PER_PERIOD;
		credit = (credit < READ_BURST ? credit : READ_BURST) - (double)reads;
		last = now;
		/* At random, or the looks could fall into step with the program's own timers. */
		double periods = 0.5 + (double)rand_r(&seed) / RAND_MAX;
		if (credit < 0)
			periods -= credit / READS_PER_PERIOD;
		due = now + (uint64_t)(period * periods);
	}
	return NULL;
}

static void queue_note_now(const struct inspected *shared, char *sentence)
{
	pthread_mutex_lock(shared->lock);
	queue_note(&shared->attacher->queue, trace_time(shared->attacher->clock), sentence);
	pthread_mutex_unlock(shared->lock);
	free(sentence);
}

static void destroy(struct inspector *inspector)
{
	free(inspector->stack);
	free(inspector);
}

struct inspector *inspector_start(const struct inspected *inspected)
{
	struct task_table *tasks = &inspected->attacher->tasks;
	const struct perf_plan *plan = inspected->attacher->sets.plan;
	if (!tasks->lists_blocked && !tasks->lists_sampled)
		return NULL;
	struct inspector *inspector = xcalloc(1, sizeof(*inspector));
	*inspector = (struct inspector){ .shared = *inspected,
					 .clock = *inspected->attacher->clock,
					 .lock = PTHREAD_MUTEX_INITIALIZER,
					 .stack = xcalloc(plan->settings.stack_bytes, 1),
					 .stack_capacity = plan->settings.stack_bytes };
	int error = thread_start(&inspector->thread, run, inspector);
	if (!error)
		return inspector;
	tasks->lists_blocked = tasks->lists_sampled = false;
	queue_note_now(inspected,
		       xasprintf("blocked time and page faults have no call paths: cannot "
				 "start a thread (%s); raise ulimit -u and -v",
				 strerror(error)));
	destroy(inspector);
	return NULL;
}

void inspector_stop(struct inspector *inspector)
{
	if (!inspector)
		return;
	pthread_mutex_lock(&inspector->lock);
	inspector->is_stopped = true;
	pthread_mutex_unlock(&inspector->lock);
	futex_wake(&inspector->is_stopped);
	struct timespec deadline =
		timespec_from_ns(clock_read(CLOCK_REALTIME) + STOP_TIMEOUT_S * NS_PER_S);
	if (pthread_timedjoin_np(inspector->thread, NULL, &deadline) != 0)
		return;
	long long scope =
		inspector->denials > inspector->read_count ? read_number(YAMA_SCOPE_PATH, 0) : 0;
	if (scope)
		queue_note_now(&inspector->shared,
			       xasprintf("most blocked time has no call path, because "
					 "kernel.yama.ptrace_scope is %lld; an "
					 "administrator can allow it with: sysctl "
					 "kernel.yama.ptrace_scope=%d",
					 scope, scope > 1));
	destroy(inspector);
}
