/*
 * Every task that the CPUs' records tell of, with just enough to name it and unwind its samples.
 * None gets a location here, so the program's own tasks are in the model a second time.
 */
#pragma once

#include "writer/drain/model.h"

/** What the threads of a process share. */
struct household {
	struct process process; /**< Only its pid, name, space and JIT are used. */
	uint32_t node;		/**< 0 until its present name has been shown. */
	size_t residents;
	int unread_pid; /**< Whose /proc has the mappings that no record told of; 0 if none. */
	uint64_t first_try;
};

struct resident {
	struct household *household;
	int tid;
	char name[TASK_NAME_SIZE];
	uint32_t node, parent_node; /**< The first is 0 until its present name has been shown. */
	uint32_t syscall_region;    /**< 0 outside a recorded call. */
	uint64_t next_check;	    /**< Of whether it still exists. */
};

/** Learns the names of all processes, as one may be gone when its first record is read. */
void residents_list_processes(struct model *model, uint64_t time);
/** Asks /proc about one that is new. */
struct resident *resident_get(struct model *model, int pid, int tid, uint64_t time);
/** The thread's node, below resident->parent_node for its process. */
uint32_t resident_node(struct model *model, struct resident *resident);
/** Its process, with the mappings from before the run. */
struct process *resident_process(struct model *model, const struct resident *resident,
				 uint64_t time);

/** Takes forks, exits, names and mappings. */
void residents_observe(struct model *model, const struct observation *seen);
/** @param time UINT64_MAX forgets all. */
void residents_forget_ended(struct model *model, uint64_t time);
