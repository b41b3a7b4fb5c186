#include "collectors/perf/task_table.h"

#include <errno.h>

/** How long a child that the library has announced may take to bring its own events. */
#define REGISTRATION_GRACE_NS (3 * NS_PER_MS)
/** How long after the first thread's end another thread's exec may take over its id. */
#define EXEC_GRACE_NS (10 * NS_PER_MS)

void task_table_deinit(struct task_table *tasks)
{
	hash_map_for_each_pointer (struct task, task, &tasks->by_tid)
		free(task);
	hash_map_free(&tasks->by_tid);
	array_free(&tasks->waiting);
	array_free(&tasks->blocked);
	array_free(&tasks->sampled);
}

void task_table_count_error(struct task_table *tasks, struct task *task)
{
	if (task->error == ESRCH)
		tasks->missed++;
	else if (task->error == EMFILE || task->error == ENFILE)
		tasks->without_descriptors++;
	else if (task->error == ENOBUFS || task->error == ENOMEM)
		tasks->without_memory++;
	else if (task->error)
		tasks->denied++;
	task->error = 0;
}

struct task *task_table_add(struct task_table *tasks, int pid, int tid, uint64_t time)
{
	struct task *task = task_table_find(tasks, tid);
	if (task) {
		task_table_count_error(tasks, task);
	} else {
		task = xcalloc(1, sizeof(*task));
		hash_map_put(&tasks->by_tid, (uint64_t)tid, 0, (uintptr_t)task);
	}
	*task = (struct task){ .pid = pid, .tid = tid, .known_since = time };
	return task;
}

void task_table_remove(struct task_table *tasks, struct task *task)
{
	task_table_count_error(tasks, task);
	hash_map_remove(&tasks->by_tid, (uint64_t)task->tid, 0);
	free(task);
}

void task_table_wait(struct task_table *tasks, struct task *task, uint64_t deadline)
{
	task->deadline = deadline;
	array_append(&tasks->waiting, task->tid);
}

/** The kernel copies events early in a fork, and writes the record at its end. */
static bool child_surely_inherits(struct task *creator, const struct observation *fork)
{
	if (!fork->inheritable || !creator)
		return fork->inheritable;
	if (fork->event_set < creator->event_set || fork->time <= creator->inheritable_since)
		return false;
	bool sure = !creator->may_be_in_fork;
	creator->may_be_in_fork = false;
	return sure;
}

static void observe_fork(struct task_table *tasks, struct task *task,
			 const struct observation *seen)
{
	bool inherits = child_surely_inherits(task_table_find(tasks, seen->parent.tid), seen);
	bool known = task && task->pid == seen->pid &&
		     (task->known_since >= seen->time ||
		      (!task->ended && seen->time - task->known_since < SAME_FORK_NS));
	if (!known) {
		task = task_table_add(tasks, seen->pid, seen->tid, seen->time);
		task->creator = seen->parent.tid;
	}
	if (inherits && task->event_mode <= EVENT_MODE_DENIED) {
		task->event_mode = EVENT_MODE_INHERITED;
		task->error = 0;
	}
	if (inherits) {
		task->event_set = (uint32_t)max_u64(task->event_set, seen->event_set);
	} else if (!known) {
		bool announced = tasks->shm->announced_at + REGISTRATION_GRACE_NS > seen->time;
		task_table_wait(tasks, task, seen->time + (announced ? REGISTRATION_GRACE_NS : 0));
	}
}

void task_table_observe(struct task_table *tasks, const struct observation *seen)
{
	/* The kernel has no id for a task that has been reaped, or lives outside our namespace. */
	if (seen->pid <= 0 || seen->tid <= 0)
		return;
	struct task *task = task_table_find(tasks, seen->tid);
	if (seen->kind == OBSERVED_FORK) {
		observe_fork(tasks, task, seen);
		return;
	}
	if (task && task->known_since > seen->time && task->event_mode != EVENT_MODE_UNKNOWN)
		return;
	/* A thread that calls exec takes over the id of the first, which has ended by then. */
	bool is_new = !task || task->pid != seen->pid ||
		      (seen->kind == OBSERVED_EXEC && (task->ended || task->error));
	if (is_new)
		task = task_table_add(tasks, seen->pid, seen->tid, seen->time);
	task->known_since = seen->time;
	task->ended = seen->kind == OBSERVED_EXIT;
	if (is_new || task->ended) {
		task->event_mode = seen->inheritable ? EVENT_MODE_INHERITED : EVENT_MODE_OWN;
		task->error = 0;
	}
	if (task->ended && task->tid == task->pid)
		task_table_wait(tasks, task, seen->time + EXEC_GRACE_NS);
}

void task_table_switch(struct task_table *tasks, struct task *task, uint64_t time, bool blocks)
{
	if (!task || time < task->switched_at || !tasks->lists_blocked)
		return;
	task->switched_at = time;
	task->look_at = blocks ? time : 0;
	if (blocks && !task->is_listed_as_blocked)
		array_append(&tasks->blocked, task->tid);
	task->is_listed_as_blocked |= blocks;
}

void task_table_hang_up(struct task_table *tasks, int tid, uint32_t event_set)
{
	struct task *task = task_table_find(tasks, tid);
	if (!task || task->ended || task->event_set != event_set ||
	    task->event_mode != EVENT_MODE_OWN)
		return;
	task->ended = true;
	task_table_wait(tasks, task, 0);
}

bool task_table_wants_sample(struct task_table *tasks, const struct observation *sample)
{
	struct task *task = task_table_find(tasks, sample->tid);
	if (!task || sample->time < task->known_since || sample->time <= task->inheritable_since)
		return true;
	task->event_set = (uint32_t)max_u64(task->event_set, sample->event_set);
	if (tasks->lists_sampled && !task->is_listed_as_sampled)
		array_append(&tasks->sampled, task->tid);
	task->is_listed_as_sampled = true;
	return sample->event_set == task->event_set;
}
