/* Follows the forks, execs, exits, names, mappings and context switches of the program's tasks. */
#include "writer/drain/core/hooks.h"
#include "writer/drain/core/locations.h"
#include "writer/drain/core/tasks.h"
#include "writer/drain/core/timeline.h"

static void redefine(struct process *process)
{
	if (process->id)
		process_define(process);
}

/** @param name NULL if the observation has none. @return NULL if it names no thread. */
static struct thread *find_or_begin(struct drain_state *state, const struct observation *seen,
				    const char *name)
{
	if (seen->tid <= 0)
		return NULL;
	struct thread *thread = thread_find(state, seen->tid);
	if (thread && thread->process->pid == seen->pid)
		return thread;
	struct process *process = process_find(state, seen->pid);
	if (!process) {
		int parent_pid = seen->kind == OBSERVED_FOUND ? seen->parent.pid : 0;
		process = process_create(state, seen->pid, process_find(state, parent_pid));
		if (name)
			set_task_name(process->name, name);
	}
	return thread_begin(process, seen->tid, name ? name : process->name, seen->time);
}

/** The same for an observation whose data is the thread's name, which the thread takes. */
static struct thread *find_and_rename(struct drain_state *state, const struct observation *seen)
{
	const char *name = (const char *)seen->data;
	struct thread *thread = find_or_begin(state, seen, name);
	if (!thread || strcmp(thread->name, name) == 0)
		return thread;
	set_task_name(thread->name, name);
	if (thread->id)
		thread_define(thread);
	if (thread->tid == thread->process->pid) {
		set_task_name(thread->process->name, name);
		redefine(thread->process);
	}
	return thread;
}

/** Most records of perf also tell which CPU the thread is on. @param thread May be NULL. */
static void note_cpu(struct thread *thread, const struct observation *seen)
{
	if (thread && seen->cpu != NO_CPU)
		timeline_on_cpu(thread, seen->time, seen->cpu);
}

static void observe_fork(struct drain_state *state, const struct observation *seen)
{
	/* Two sets of events may both report a fork, and /proc shows a task before either does. */
	const struct thread *known = thread_find(state, seen->tid);
	if (seen->tid <= 0 || (known && known->process->pid == seen->pid &&
			       seen->time < known->last_time + SAME_FORK_NS))
		return;
	struct process *process = process_find(state, seen->pid);
	if (seen->pid != seen->parent.pid) {
		if (process)
			process_end(process, 0);
		process = process_create(state, seen->pid, process_find(state, seen->parent.pid));
	} else if (!process) {
		process = process_create(state, seen->pid, NULL);
	}
	const struct thread *creator = thread_find(state, seen->parent.tid);
	char name[TASK_NAME_SIZE];
	set_task_name(name, creator ? creator->name : process->name);
	if (seen->tid == seen->pid)
		set_task_name(process->name, name);
	thread_begin(process, seen->tid, name, seen->time);
}

/**
 * A new thread may wait long for a CPU, or for the writer, before it has events. No record tells
 * when it ran until then, but its CPU time tells for how long.
 */
static void note_first_state(struct thread *thread, const struct observation *found)
{
	uint64_t unobserved = excess(found->time, thread->last_time);
	uint64_t ran = min_u64(found->parent.cpu_time, unobserved);
	if (found->parent.blocked)
		timeline_off_cpu(thread, found->time - unobserved + ran, CPU_BLOCKED);
	else
		thread->may_run_since = found->time - ran;
}

static void observe_found(struct drain_state *state, const struct observation *seen)
{
	struct thread *thread = find_and_rename(state, seen);
	if (!thread)
		return;
	/* Without perf, the calls that the child of a vfork makes before its exec come first. */
	const struct process *parent = process_find(state, seen->parent.pid);
	if (parent && !thread->process->parent_pid) {
		thread->process->parent_pid = parent->pid;
		thread->process->parent_id = parent->id;
		redefine(thread->process);
	}
	if (thread->cpu_state == CPU_UNKNOWN)
		note_first_state(thread, seen);
	else if (seen->parent.blocked)
		timeline_off_cpu(thread, seen->time, CPU_BLOCKED);
}

static void observe_name(struct drain_state *state, const struct observation *seen)
{
	note_cpu(find_and_rename(state, seen), seen);
}

static void observe_exec(struct drain_state *state, const struct observation *seen)
{
	struct thread *thread = find_and_rename(state, seen);
	note_cpu(thread, seen);
	if (thread)
		process_exec(thread, seen->time);
}

static void observe_mapping(struct drain_state *state, const struct observation *seen)
{
	struct thread *thread = find_or_begin(state, seen, NULL);
	if (!thread)
		return;
	struct mapping mapping = mapping_of(seen);
	address_space_map(thread->process->space, seen->pid, &mapping);
	thread->process->is_unconfirmed = false;
	note_cpu(thread, seen);
}

static void observe_switch(struct drain_state *state, const struct observation *seen)
{
	/* An ended thread still switches out, and must not be begun again by that. */
	struct thread *thread = thread_find(state, seen->tid);
	if (!thread)
		return;
	if (thread->cpu_state == CPU_UNKNOWN && thread->may_run_since &&
	    seen->kind != OBSERVED_SWITCH_IN)
		timeline_on_cpu(thread, max_u64(thread->may_run_since, thread->last_time),
				seen->cpu);
	if (seen->kind == OBSERVED_BLOCK)
		timeline_off_cpu(thread, seen->time, CPU_BLOCKED);
	else if (seen->kind == OBSERVED_PREEMPTION)
		timeline_off_cpu(thread, seen->time, CPU_PREEMPTED);
	else
		note_cpu(thread, seen);
}

static void observe_exit(struct drain_state *state, const struct observation *seen)
{
	struct thread *thread = thread_find(state, seen->tid);
	note_cpu(thread, seen);
	if (thread)
		thread_end(thread, seen->time);
}

static void observe_gone(struct drain_state *state, const struct observation *seen)
{
	struct process *process = process_find(state, seen->pid);
	struct thread *thread = thread_find(state, seen->tid);
	if (process && seen->tid == seen->pid)
		process_end(process, 0);
	else if (thread && thread->process == process)
		thread_end(thread, 0);
}

static void observe_rank(struct drain_state *state, const struct observation *seen)
{
	struct process *process = process_find(state, seen->pid);
	if (!process)
		return;
	process->rank = seen->rank + 1;
	redefine(process);
}

const struct drain_module lifecycle_drain_module = {
	.observations[OBSERVED_FORK] = observe_fork,
	.observations[OBSERVED_FOUND] = observe_found,
	.observations[OBSERVED_NAME] = observe_name,
	.observations[OBSERVED_EXEC] = observe_exec,
	.observations[OBSERVED_MAPPING] = observe_mapping,
	.observations[OBSERVED_SWITCH_IN] = observe_switch,
	.observations[OBSERVED_BLOCK] = observe_switch,
	.observations[OBSERVED_PREEMPTION] = observe_switch,
	.observations[OBSERVED_EXIT] = observe_exit,
	.observations[OBSERVED_GONE] = observe_gone,
	.observations[OBSERVED_RANK] = observe_rank,
};
