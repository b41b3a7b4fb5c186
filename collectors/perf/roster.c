#include "collectors/perf/roster.h"

#include <errno.h>

/** How long a child that the library has announced may take to bring its own events. */
#define REGISTRATION_GRACE_NS (3 * NS_PER_MS)
/** How long after the first thread's end another thread's exec may take over its id. */
#define EXEC_GRACE_NS (10 * NS_PER_MS)

void roster_deinit(struct roster *roster)
{
	roster_for_each (task, roster)
		free(task);
	hash_map_free(&roster->tasks);
	array_free(&roster->waiting);
}

void roster_settle(struct roster *roster, struct task *task)
{
	if (task->error == ESRCH)
		roster->missed++;
	else if (task->error == EMFILE || task->error == ENFILE)
		roster->without_descriptors++;
	else if (task->error == ENOBUFS || task->error == ENOMEM)
		roster->without_memory++;
	else if (task->error)
		roster->denied++;
	task->error = 0;
}

struct task *roster_add(struct roster *roster, int pid, int tid, uint64_t time)
{
	struct task *task = roster_find(roster, tid);
	if (task) {
		roster_settle(roster, task);
	} else {
		task = xcalloc(1, sizeof(*task));
		hash_map_put(&roster->tasks, (uint64_t)tid, 0, (uintptr_t)task);
	}
	*task = (struct task){ pid, tid, .known_since = time };
	return task;
}

void roster_remove(struct roster *roster, struct task *task)
{
	roster_settle(roster, task);
	hash_map_remove(&roster->tasks, (uint64_t)task->tid, 0);
	free(task);
}

void roster_wait(struct roster *roster, struct task *task, uint64_t deadline)
{
	task->deadline = deadline;
	array_append(&roster->waiting, task->tid);
}

/** The kernel copies events early in a fork, and writes the record at its end. */
static bool child_surely_inherits(struct task *creator, const struct observation *fork)
{
	if (!fork->inheritable || !creator)
		return fork->inheritable;
	if (fork->event_set < creator->source || fork->time <= creator->inheritable_since)
		return false;
	bool sure = !creator->may_be_in_fork;
	creator->may_be_in_fork = false;
	return sure;
}

static void observe_fork(struct roster *roster, struct task *task, const struct observation *seen)
{
	bool inherits = child_surely_inherits(roster_find(roster, seen->parent.tid), seen);
	bool known = task && task->pid == seen->pid &&
		     (task->known_since >= seen->time ||
		      (!task->ended && seen->time - task->known_since < SAME_FORK_NS));
	if (!known) {
		task = roster_add(roster, seen->pid, seen->tid, seen->time);
		task->creator = seen->parent.tid;
	}
	if (inherits && task->event_mode <= EVENT_MODE_DENIED) {
		task->event_mode = EVENT_MODE_INHERITED;
		task->error = 0;
	}
	if (inherits) {
		task->source = (uint32_t)max_u64(task->source, seen->event_set);
	} else if (!known) {
		bool announced = roster->shm->announced_at + REGISTRATION_GRACE_NS > seen->time;
		roster_wait(roster, task, seen->time + (announced ? REGISTRATION_GRACE_NS : 0));
	}
}

void roster_observe(struct roster *roster, const struct observation *seen)
{
	/* The kernel has no id for a task that has been reaped, or lives outside our namespace. */
	if (seen->pid <= 0 || seen->tid <= 0)
		return;
	struct task *task = roster_find(roster, seen->tid);
	if (seen->kind == OBSERVED_FORK) {
		observe_fork(roster, task, seen);
		return;
	}
	if (task && task->known_since > seen->time && task->event_mode != EVENT_MODE_UNKNOWN)
		return;
	/* A thread that calls exec takes over the id of the first, which has ended by then. */
	bool is_new = !task || task->pid != seen->pid ||
		      (seen->kind == OBSERVED_EXEC && (task->ended || task->error));
	if (is_new)
		task = roster_add(roster, seen->pid, seen->tid, seen->time);
	task->known_since = seen->time;
	task->ended = seen->kind == OBSERVED_EXIT;
	if (is_new || task->ended) {
		task->event_mode = seen->inheritable ? EVENT_MODE_INHERITED : EVENT_MODE_OWN;
		task->error = 0;
	}
	if (task->ended && task->tid == task->pid)
		roster_wait(roster, task, seen->time + EXEC_GRACE_NS);
}

void roster_hang_up(struct roster *roster, int tid, uint32_t source)
{
	struct task *task = roster_find(roster, tid);
	if (!task || task->ended || task->source != source || task->event_mode != EVENT_MODE_OWN)
		return;
	task->ended = true;
	roster_wait(roster, task, 0);
}

bool roster_wants_sample(struct roster *roster, const struct observation *sample)
{
	struct task *task = roster_find(roster, sample->tid);
	if (!task || sample->time < task->known_since || sample->time <= task->inheritable_since)
		return true;
	task->source = (uint32_t)max_u64(task->source, sample->event_set);
	return sample->event_set == task->source;
}
