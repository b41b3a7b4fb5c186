#include "collectors/perf/attach.h"

#include "collectors/perf/synthesize.h"

#define LOOK_AGAIN_NS (10 * NS_PER_MS)
/** A creator of so many that the library did not see is likely to go on. */
#define MAX_UNREGISTERED_CHILDREN 4

static int open_inherited(struct attacher *attacher, struct task *task, bool at_exec)
{
	int error = event_sets_open_inherited(&attacher->sets, task->tid, at_exec);
	if (error)
		return error;
	task->event_mode = EVENT_MODE_INHERITED;
	task->event_set = attacher->sets.newest;
	/* No fork sleeps interruptibly while it copies a task. */
	struct task_status status;
	task->may_be_in_fork =
		!at_exec && task_status_read(task->pid, task->tid, &status) && status.state != 'S';
	task->inheritable_since = trace_time(attacher->clock);
	if (!at_exec)
		attacher->look_again_at = task->inheritable_since + LOOK_AGAIN_NS;
	return 0;
}

void attach_task(struct attacher *attacher, struct task *task, bool at_exec)
{
	task->event_mode = EVENT_MODE_NONE;
	if (!attacher->can_open)
		return;
	struct event_sets *sets = &attacher->sets;
	task->error = event_sets_open_own(sets, task->tid, at_exec);
	if (task->error == ENOBUFS) {
		task->error = open_inherited(attacher, task, at_exec);
		if (!task->error)
			return;
		bool limited = task->error == ENOBUFS || task->error == EMFILE;
		int last = limited ? event_sets_open_small(sets, task->tid, at_exec) : task->error;
		task->error = last == ENOBUFS ? task->error : last;
	}
	if (!task->error) {
		task->event_mode = EVENT_MODE_OWN;
		task->event_set = sets->newest;
	} else if (task->error == EACCES) {
		task->event_mode = EVENT_MODE_DENIED;
	}
}

/** Swaps a task's own events for some that its children inherit, if that is possible. */
static void attach_inherited(struct attacher *attacher, struct task *task)
{
	if (attacher->can_open && task->event_mode == EVENT_MODE_OWN && !task->ended)
		open_inherited(attacher, task, false);
}

/**
 * Once a task has been given events, its creator may be better off with inherited ones. Those of
 * each child would cost a descriptor and a call for every CPU.
 */
static void consider_creator(struct attacher *attacher, const struct task *child,
			     bool is_unregistered)
{
	struct task *creator = task_table_find(&attacher->tasks, child->creator);
	if (!creator)
		return;
	if (is_unregistered)
		creator->unregistered_children++;
	if (child->event_mode == EVENT_MODE_INHERITED ||
	    creator->unregistered_children >= MAX_UNREGISTERED_CHILDREN)
		attach_inherited(attacher, creator);
}

static void give_events(struct attacher *attacher, struct task *task, enum register_kind kind,
			const int *events)
{
	uint64_t time = trace_time(attacher->clock);
	/* A thread that brings events comes straight from its creator, which the drain knows. */
	bool as_its_parent = task->creator && events && task->event_mode == EVENT_MODE_UNKNOWN;
	if (events && event_sets_adopt(&attacher->sets, task->tid, events) == 0) {
		task->event_mode = EVENT_MODE_OWN;
		task->event_set = attacher->sets.newest;
		task->error = 0;
	} else {
		attach_task(attacher, task, false);
	}
	consider_creator(attacher, task, false);
	if (as_its_parent)
		return;
	synthesize_task(&attacher->queue, time, task->pid, task->tid, kind == REGISTER_PROCESS);
	if (task->tid == task->pid)
		synthesize_mappings(&attacher->queue, time, task->pid, task->tid);
}

enum event_mode attach_registered(struct attacher *attacher, const struct registration *thread)
{
	event_sets_read(&attacher->sets);
	struct task *task = task_table_find(&attacher->tasks, thread->tid);
	if (!task || task->pid != thread->pid || task->ended)
		task = task_table_add(&attacher->tasks, thread->pid, thread->tid,
				      trace_time(attacher->clock));
	const int *events = thread->events;
	if (events && (task_has_events(task) || !attacher->can_open)) {
		for (size_t i = 0; i < THREAD_EVENT_COUNT; i++)
			close(events[i]);
		events = NULL;
	}
	if (!task_has_events(task))
		give_events(attacher, task, thread->kind, events);
	if (thread->kind == REGISTER_INHERITED)
		attach_inherited(attacher, task);
	/* It is waiting for the reply, so it is in no fork. */
	task->may_be_in_fork = false;
	return task->event_mode;
}

/** Perf lets go of a process that gains privileges or runs a binary that it may not read. */
static bool needs_events(struct attacher *attacher, struct task *task)
{
	struct task_status status;
	if (!task->ended)
		return task->event_mode == EVENT_MODE_UNKNOWN;
	if (!task_status_read(task->pid, task->tid, &status) || status.exiting)
		return false;
	event_sets_read(&attacher->sets);
	if (!task->ended)
		return false;
	task_table_add(&attacher->tasks, task->pid, task->tid, trace_time(attacher->clock));
	return true;
}

static void expect_if_new(struct attacher *attacher, int pid, int tid)
{
	struct task_table *tasks = &attacher->tasks;
	if (pid == getpid() || task_table_find(tasks, tid))
		return;
	struct task *task = task_table_add(tasks, pid, tid, trace_time(attacher->clock));
	task_table_wait(tasks, task, 0);
}

/** The tasks that a task created before it had events appear in no record. */
static void expect_children(struct attacher *attacher, int pid, int tid)
{
	AUTO_ARRAY id_list children = { 0 };
	task_list_children(pid, tid, &children);
	/* After the listing, so that whatever has inherited events is known to have them. */
	event_sets_read(&attacher->sets);
	array_for_each (child, &children)
		expect_if_new(attacher, *child, *child);
}

static void scan_process(struct attacher *attacher, int pid, uint64_t time)
{
	AUTO_ARRAY id_list threads = process_list_threads(pid);
	event_sets_read(&attacher->sets);
	bool described = false;
	array_for_each (thread, &threads) {
		expect_if_new(attacher, pid, *thread);
		/* The first thread may have ended, and then shows no mappings. */
		if (!described)
			described = synthesize_mappings(&attacher->queue, time, pid, *thread);
	}
}

/** For tasks that have been running unobserved, and so may have done anything. */
static void catch_up(struct attacher *attacher, const id_list *tids)
{
	uint64_t start = trace_time(attacher->clock);
	struct hash_map processes = { 0 };
	array_for_each (tid, tids) {
		struct task *task = task_table_find(&attacher->tasks, *tid);
		if (!task || !needs_events(attacher, task))
			continue;
		attach_task(attacher, task, false);
		synthesize_task(&attacher->queue, start, task->pid, task->tid, false);
		/* No record would tell of a wait that has begun already. */
		task_table_switch(&attacher->tasks, task, start, true);
		hash_map_put(&processes, (uint64_t)task->pid, 0, 1);
		consider_creator(attacher, task, true);
		expect_children(attacher, task->pid, task->tid);
	}
	hash_map_for_each (process, &processes)
		scan_process(attacher, (int)process->key[0], start);
	hash_map_free(&processes);
}

int attach_waiting_tasks(struct attacher *attacher)
{
	id_list *waiting = &attacher->tasks.waiting;
	for (;;) {
		uint64_t now = trace_time(attacher->clock);
		uint64_t next =
			attacher->look_again_at > now ? attacher->look_again_at : UINT64_MAX;
		AUTO_ARRAY id_list due = { 0 };
		size_t kept = 0;
		array_for_each (tid, waiting) {
			const struct task *task = task_table_find(&attacher->tasks, *tid);
			if (!task || (task->event_mode != EVENT_MODE_UNKNOWN && !task->ended))
				continue;
			if (task->deadline <= now) {
				array_append(&due, *tid);
			} else {
				waiting->items[kept++] = *tid;
				next = min_u64(next, task->deadline);
			}
		}
		waiting->count = kept;
		if (!due.count)
			return next == UINT64_MAX ? -1 : (int)((next - now) / NS_PER_MS) + 1;
		catch_up(attacher, &due);
	}
}
