#include "writer/drain/core/tasks.h"

#include "writer/drain/core/hooks.h"
#include "writer/drain/core/jit.h"
#include "writer/drain/core/metrics.h"
#include "writer/drain/core/pause.h"
#include "writer/drain/core/timeline.h"

#define REREAD_MAPPINGS_NS (100 * NS_PER_MS)

static struct process *add_process(struct drain_state *state, int pid, const struct process *parent,
				   bool is_unconfirmed)
{
	struct process *process = xcalloc(1, sizeof(*process));
	*process = (struct process){ .state = state, .pid = pid, .is_unconfirmed = is_unconfirmed };
	if (parent) {
		process->parent_pid = parent->pid;
		process->parent_id = parent->id;
		process->rank = parent->rank;
		process->space = address_space_clone(parent->space);
		process->pause = parent->pause;
	} else {
		process->space = address_space_create(state->unwinder);
		process->pause = pause_at_start(state);
	}
	set_task_name(process->name, parent ? parent->name : "unknown");
	hash_map_put(&state->processes, (uint64_t)pid, 0, (uintptr_t)process);
	ALLOCATE_PARTS(state, process, process_size);
	CALL_HOOKS(state, fork, process, parent);
	return process;
}

struct process *process_create(struct drain_state *state, int pid, const struct process *parent)
{
	return add_process(state, pid, parent, false);
}

static void thread_destroy(struct thread *thread, uint64_t time)
{
	thread->last_time = max_u64(time, thread->last_time);
	timeline_close_from(thread, 0, thread->last_time);
	CALL_HOOKS(thread->state, thread_exit, thread);
	metrics_end_thread(thread);
	timeline_end(thread, thread->last_time);
	array_free(&thread->sent_stack.bytes);
	free_parts(thread->parts);
	hash_map_remove(&thread->state->threads, (uint64_t)thread->tid, 0);
	free(thread);
}

void thread_end(struct thread *thread, uint64_t time)
{
	struct process *process = thread->process;
	struct thread *moved = process->threads.items[--process->threads.count];
	process->threads.items[thread->index] = moved;
	moved->index = thread->index;
	thread_destroy(thread, time);
}

void process_end(struct process *process, uint64_t time)
{
	array_for_each (thread, &process->threads)
		thread_destroy(*thread, time);
	array_free(&process->threads);
	CALL_HOOKS(process->state, process_exit, process);
	jit_forget_process(process);
	address_space_destroy(process->space);
	array_free(&process->pause_changes);
	free_parts(process->parts);
	hash_map_remove(&process->state->processes, (uint64_t)process->pid, 0);
	free(process);
}

void process_exec(struct thread *thread, uint64_t time)
{
	struct process *process = thread->process;
	array_for_each (other, &process->threads) {
		if (*other != thread)
			thread_destroy(*other, time);
	}
	thread->index = 0;
	process->threads.items[0] = thread;
	process->threads.count = 1;
	timeline_close_from(thread, 0, time);
	thread->last_time = max_u64(time, thread->last_time);
	CALL_HOOKS(thread->state, exec, process);
	jit_forget_process(process);
	address_space_destroy(process->space);
	process->space = address_space_create(thread->state->unwinder);
}

struct thread *thread_begin(struct process *process, int tid, const char *name, uint64_t time)
{
	struct drain_state *state = process->state;
	struct thread *thread = thread_find(state, tid);
	if (thread)
		thread_end(thread, 0);
	thread = xcalloc(1, sizeof(*thread));
	*thread = (struct thread){
		.state = state, .process = process, .index = process->threads.count, .tid = tid
	};
	set_task_name(thread->name, name);
	array_append(&process->threads, thread);
	hash_map_put(&state->threads, (uint64_t)tid, 0, (uintptr_t)thread);
	ALLOCATE_PARTS(state, thread, thread_size);
	if (!state->before_window)
		timeline_start_stream(thread, time);
	return thread;
}

struct thread *thread_get(struct drain_state *state, int pid, int tid, uint64_t time)
{
	struct thread *thread = thread_find(state, tid);
	if (likely(thread && thread->process->pid == pid))
		return thread;
	struct process *process = process_find(state, pid);
	if (!process)
		process = add_process(state, pid, NULL, true);
	return thread_begin(process, tid, process->name, time);
}

void tasks_end_all(struct drain_state *state, uint64_t time)
{
	ARRAY(struct process *) all = { 0 };
	hash_map_for_each_pointer (struct process, process, &state->processes)
		array_append(&all, process);
	array_for_each (process, &all)
		process_end(*process, time);
	array_free(&all);
	hash_map_free(&state->processes);
	hash_map_free(&state->threads);
}

struct frame process_locate(struct process *process, uint64_t address, uint64_t time)
{
	struct frame frame = address_space_locate(process->space, address);
	/* Without perf, or after a loss, no record tells of a library that is opened later. */
	if (unlikely(!frame.dso) && !process->is_unconfirmed &&
	    time > process->mappings_read_at + REREAD_MAPPINGS_NS) {
		process->mappings_read_at = time;
		address_space_load(process->space, process->pid);
		frame = address_space_locate(process->space, address);
	}
	return frame;
}

struct code_address process_call_address(struct process *process, uint64_t return_address,
					 uint64_t time)
{
	if (!return_address)
		return NO_ADDRESS;
	struct frame frame = process_locate(process, return_address - 1, time);
	return (struct code_address){ frame.dso, frame.offset };
}
