/* Creates and ends processes and threads, and tells the modules of it. */
#pragma once

#include "writer/drain/core/state.h"

/** @param parent May be NULL. */
struct process *process_create(struct drain_state *state, int pid, const struct process *parent);
/** @param time 0 if it is unknown: each thread then ends with its last event. */
void process_end(struct process *process, uint64_t time);
/** Replaces the program of the thread's process. */
void process_exec(struct thread *thread, uint64_t time);
/** For an address at which the process has run. */
struct frame process_locate(struct process *process, uint64_t address, uint64_t time);
/** Where the call that returns to @p return_address is. */
struct code_address process_call_address(struct process *process, uint64_t return_address,
					 uint64_t time);

/** Ends any earlier thread with that id. */
struct thread *thread_begin(struct process *process, int tid, const char *name, uint64_t time);
/** The process stays until it is known to be gone: a thread in exec may come back as its first. */
void thread_end(struct thread *thread, uint64_t time);
/** Finds a thread, or begins it if nothing has told of it yet. */
struct thread *thread_get(struct drain_state *state, int pid, int tid, uint64_t time);

void tasks_end_all(struct drain_state *state, uint64_t time);

static inline void set_task_name(char name[static TASK_NAME_SIZE], const char *text)
{
	snprintf(name, TASK_NAME_SIZE, "%s", text);
}

static inline struct mapping mapping_of(const struct observation *seen)
{
	return (struct mapping){ .start = seen->mapping.start,
				 .size = seen->mapping.size,
				 .file_offset = seen->mapping.file_offset,
				 .device = seen->mapping.device,
				 .inode = seen->mapping.inode,
				 .path = (const char *)seen->data };
}
