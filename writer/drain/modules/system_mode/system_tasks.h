/*
 * Every task that the CPUs' records tell of, with just enough to name it and unwind its samples.
 * None gets a location here, so the program's own tasks are in the drain a second time.
 */
#pragma once

#include "writer/drain/core/state.h"

/** What the threads of a process share. */
struct system_process {
	struct process process; /**< Only what unwinding needs of it is set. */
	uint32_t node;		/**< 0 until its present name has been shown. */
	size_t thread_count;
	int unread_pid; /**< Whose /proc has the mappings that no record told of; 0 if none. */
	uint64_t first_try;
};

struct system_thread {
	struct system_process *owner;
	int tid;
	char name[TASK_NAME_SIZE];
	uint32_t node, parent_node; /**< The first is 0 until its present name has been shown. */
	uint32_t syscall_region;    /**< 0 outside a recorded call. */
	uint64_t next_check;	    /**< Of whether it still exists. */
};

struct system_mode_run {
	struct hash_map threads;	 /**< By tid. */
	ARRAY(struct cpu_timeline) cpus; /**< By number. */
	uint32_t idle_node, ended_node;
	uint64_t samples;
};

/** Learns the names of all processes, as one may be gone when its first record is read. */
void system_tasks_list_processes(struct drain_state *state, uint64_t time);
/** Asks /proc about one that is new. */
struct system_thread *system_thread_get(struct drain_state *state, int pid, int tid, uint64_t time);
/** The thread's node, below thread->parent_node for its process. */
uint32_t system_thread_node(struct drain_state *state, struct system_thread *thread);
/** Its process, with the mappings from before the run. */
struct process *system_thread_process(struct drain_state *state, const struct system_thread *thread,
				      uint64_t time);

/** Takes forks, exits, names and mappings. */
void system_tasks_observe(struct drain_state *state, const struct observation *seen);
/** At the end of the run, that is all of them. */
void system_tasks_forget_ended(struct drain_state *state);
