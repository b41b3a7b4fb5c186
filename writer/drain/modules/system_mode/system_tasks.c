#include "writer/drain/modules/system_mode/system_tasks.h"

#include "writer/drain/core/jit.h"
#include "writer/drain/core/tasks.h"

/** A task still runs for a while after the record of its end. */
#define EXIT_GRACE_NS NS_PER_S
/** For a task whose end no record has told. */
#define RECHECK_NS (30 * NS_PER_S)
/** The drain lags behind the records by less than this. */
#define LAG_NS (2 * NS_PER_S)

static struct system_thread *find(const struct drain_state *state, int tid)
{
	return hash_map_get_pointer(&state->system_mode->threads, (uint64_t)tid, 0);
}

static void forget(struct drain_state *state, struct system_thread *thread)
{
	struct system_process *owner = thread->owner;
	hash_map_remove(&state->system_mode->threads, (uint64_t)thread->tid, 0);
	free(thread);
	if (--owner->thread_count)
		return;
	jit_forget_process(&owner->process);
	address_space_destroy(owner->process.space);
	free(owner);
}

static void rename_thread(struct system_thread *thread, const char *name)
{
	struct system_process *owner = thread->owner;
	if (!strcmp(thread->name, name))
		return;
	set_task_name(thread->name, name);
	thread->node = 0;
	if (thread->tid != owner->process.pid)
		return;
	memcpy(owner->process.name, thread->name, sizeof(thread->name));
	owner->node = 0;
}

static struct system_thread *add(struct drain_state *state, struct system_process *owner, int tid,
				 const char *name, uint64_t time)
{
	struct system_thread *thread = xcalloc(1, sizeof(*thread));
	*thread = (struct system_thread){ .owner = owner,
					  .tid = tid,
					  .next_check = time + RECHECK_NS };
	owner->thread_count++;
	rename_thread(thread, name);
	struct system_thread *former = find(state, tid);
	if (former)
		forget(state, former);
	hash_map_put(&state->system_mode->threads, (uint64_t)tid, 0, (uintptr_t)thread);
	return thread;
}

/** @param parent NULL for a process that no fork has told of. */
static struct system_process *system_process_create(struct drain_state *state, int pid,
						    const struct system_process *parent)
{
	struct system_process *owner = xcalloc(1, sizeof(*owner));
	owner->process.state = state;
	owner->process.pid = pid;
	owner->process.space = parent ? address_space_clone(parent->process.space)
				      : address_space_create(state->unwinder);
	owner->unread_pid = parent ? parent->unread_pid : pid;
	return owner;
}

static struct system_thread *find_or_add(struct drain_state *state, struct system_process *owner,
					 int pid, int tid, uint64_t time)
{
	struct system_thread *thread = find(state, tid);
	if (thread && thread->owner->process.pid == pid)
		return thread;
	struct task_status status;
	const char *name = owner ? owner->process.name : "unknown";
	if (task_status_read(pid, tid, &status))
		name = status.name;
	return add(state, owner ? owner : system_process_create(state, pid, NULL), tid, name, time);
}

struct system_thread *system_thread_get(struct drain_state *state, int pid, int tid, uint64_t time)
{
	struct system_thread *first = find_or_add(state, NULL, pid, pid, time);
	return tid == pid ? first : find_or_add(state, first->owner, pid, tid, time);
}

void system_tasks_list_processes(struct drain_state *state, uint64_t time)
{
	AUTO_ARRAY id_list pids = list_processes();
	array_for_each (pid, &pids)
		system_thread_get(state, *pid, *pid, time);
}

static uint32_t task_node(struct drain_state *state, uint32_t parent, const char *name, int id)
{
	char text[TASK_NAME_SIZE + 16];
	snprintf(text, sizeof(text), "%s (%d)", name, id);
	return defs_node(&state->defs, parent, defs_uncached_region(&state->defs, text),
			 NO_ADDRESS);
}

uint32_t system_thread_node(struct drain_state *state, struct system_thread *thread)
{
	struct system_process *owner = thread->owner;
	if (!owner->node)
		owner->node = task_node(state, ROOT_NODE, owner->process.name, owner->process.pid);
	if (!thread->node || thread->parent_node != owner->node)
		thread->node = task_node(state, owner->node, thread->name, thread->tid);
	thread->parent_node = owner->node;
	return thread->node;
}

/** Another name suggests an exec that the drain has yet to reach, and so other mappings. */
static bool read_mappings(struct system_process *owner, const struct system_thread *from,
			  bool whatever_its_name)
{
	struct task_status status;
	return task_status_read(from->owner->process.pid, from->tid, &status) && !status.exiting &&
	       (whatever_its_name || !strcmp(status.name, from->name)) &&
	       address_space_load(owner->process.space, from->tid);
}

struct process *system_thread_process(struct drain_state *state, const struct system_thread *thread,
				      uint64_t time)
{
	struct system_process *owner = thread->owner;
	struct process *process = &owner->process;
	if (likely(!owner->unread_pid))
		return process;
	if (!owner->first_try)
		owner->first_try = time;
	bool is_last_try = time > owner->first_try + LAG_NS;
	bool is_read = read_mappings(owner, thread, is_last_try);
	/* A forked child that is gone had the mappings of its parent. */
	const struct system_thread *origin = find(state, owner->unread_pid);
	if (!is_read && origin && origin->owner != owner && !strcmp(origin->name, process->name))
		is_read = read_mappings(owner, origin, false);
	if (is_read || is_last_try)
		owner->unread_pid = 0;
	return process;
}

static void observe_fork(struct drain_state *state, const struct observation *seen)
{
	if (seen->parent.pid <= 0 || seen->parent.tid <= 0)
		return;
	const struct system_thread *creator =
		system_thread_get(state, seen->parent.pid, seen->parent.tid, seen->time);
	struct system_process *owner = creator->owner;
	if (seen->pid != seen->parent.pid)
		owner = system_process_create(state, seen->pid, owner);
	add(state, owner, seen->tid, creator->name, seen->time);
}

static void observe_exec(struct drain_state *state, struct system_process *owner)
{
	jit_forget_process(&owner->process);
	address_space_destroy(owner->process.space);
	owner->process.space = address_space_create(state->unwinder);
	owner->unread_pid = 0;
}

void system_tasks_observe(struct drain_state *state, const struct observation *seen)
{
	if (seen->kind == OBSERVED_FORK) {
		observe_fork(state, seen);
		return;
	}
	struct system_thread *thread = system_thread_get(state, seen->pid, seen->tid, seen->time);
	if (seen->kind == OBSERVED_EXIT) {
		thread->next_check = seen->time + EXIT_GRACE_NS;
	} else if (seen->kind == OBSERVED_MAPPING) {
		struct mapping mapping = mapping_of(seen);
		address_space_map(thread->owner->process.space, seen->pid, &mapping);
	} else if (seen->kind == OBSERVED_NAME || seen->kind == OBSERVED_EXEC) {
		rename_thread(thread, (const char *)seen->data);
		if (seen->kind == OBSERVED_EXEC)
			observe_exec(state, thread->owner);
	}
}

void system_tasks_forget_ended(struct drain_state *state)
{
	AUTO_ARRAY ARRAY(struct system_thread *) ended = { 0 };
	hash_map_for_each_pointer (struct system_thread, thread, &state->system_mode->threads) {
		if (!state->is_finishing && state->time < thread->next_check)
			continue;
		if (state->is_finishing || !task_exists(thread->owner->process.pid, thread->tid))
			array_append(&ended, thread);
		else
			thread->next_check = state->time + RECHECK_NS;
	}
	array_for_each (thread, &ended)
		forget(state, *thread);
}
