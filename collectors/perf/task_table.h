/* The tasks of a run, and what perf's records tell about the events that each one has. */
#pragma once

#include "base/hash_map.h"
#include "base/procfs.h"
#include "protocol/handshake.h"
#include "protocol/observation.h"

struct task {
	int pid, tid;
	enum event_mode event_mode; /**< EVENT_MODE_UNKNOWN while it waits for events. */
	int error;		    /**< Why it has no events. */
	uint32_t event_set;	    /**< The newest set of events that it is known to have. */
	uint64_t known_since;	    /**< Older records are of an earlier task, or are old news. */
	uint64_t deadline;	    /**< When the writer looks at a waiting task. */
	bool ended;		    /**< Or so perf says; it says the same at a set-user-ID exec. */

	int creator;			/**< From its fork record; 0 without one. */
	uint32_t unregistered_children; /**< Those whose events the writer had to open unasked. */
	/** Its inheritable events were opened as it ran. Earlier children may have only some. */
	uint64_t inheritable_since;
	bool may_be_in_fork; /**< So may the next one, if its fork had begun by then. */

	/* For the inspector. */
	uint64_t switched_at;
	uint64_t look_at; /**< When its stack is to be read; 0 if it runs, or has been read. */
	bool is_listed_as_blocked, is_listed_as_sampled;
	uint64_t page_faults, faults_counted_at;
	uint32_t fault_event_set; /**< The set whose buffers its page faults go to, or 0. */
};

static inline bool task_has_events(const struct task *task)
{
	return task->event_mode == EVENT_MODE_OWN || task->event_mode == EVENT_MODE_INHERITED;
}

struct task_table {
	const struct shm *shm;
	struct hash_map by_tid;
	id_list waiting; /**< Tids that have a deadline. */
	/** Those that have blocked or been sampled lately, if the inspector wants them. */
	id_list blocked, sampled;
	bool lists_blocked, lists_sampled;
	/** The tasks that never had events, by cause. They are counted as they are forgotten. */
	uint64_t missed, without_memory, without_descriptors, denied;
};

void task_table_deinit(struct task_table *tasks);

static inline struct task *task_table_find(const struct task_table *tasks, int tid)
{
	return hash_map_get_pointer(&tasks->by_tid, (uint64_t)tid, 0);
}

/** Replaces any earlier task of that id. */
struct task *task_table_add(struct task_table *tasks, int pid, int tid, uint64_t time);
void task_table_remove(struct task_table *tasks, struct task *task);
void task_table_wait(struct task_table *tasks, struct task *task, uint64_t deadline);
/** Counts the task's error. Not before its end, as a task may still open events for itself. */
void task_table_count_error(struct task_table *tasks, struct task *task);

/** Takes a fork, exec or exit from a buffer. */
void task_table_observe(struct task_table *tasks, const struct observation *seen);
/** @param task May be NULL. */
void task_table_switch(struct task_table *tasks, struct task *task, uint64_t time, bool blocks);
/** A task's own events are dead. No record says so if that was before their buffer was mapped. */
void task_table_hang_up(struct task_table *tasks, int tid, uint32_t event_set);
/**
 * Where it is in doubt whether a task has inherited events, it gets others. Only the samples of its
 * newest set count.
 */
bool task_table_wants_sample(struct task_table *tasks, const struct observation *sample);
