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
	uint32_t source;	    /**< The newest set of events that it is known to have. */
	uint64_t known_since;	    /**< Older records are of an earlier task, or are old news. */
	uint64_t deadline;	    /**< When the writer looks at a waiting task. */
	bool ended;		    /**< Or so perf says; it says the same at a set-user-ID exec. */

	int creator;		   /**< From its fork record; 0 without one. */
	uint32_t unaided_children; /**< Those whose events the writer had to open unasked. */
	/** Its inheritable events were opened as it ran. Earlier children may have only some. */
	uint64_t inheritable_since;
	bool may_be_in_fork; /**< So may the next one, if its fork had begun by then. */
};

struct roster {
	const struct shm *shm;
	struct hash_map tasks; /**< By tid. */
	id_list waiting;       /**< Tids that have a deadline. */
	/** The tasks that never had events, by cause. They are counted as they are forgotten. */
	uint64_t missed, without_memory, without_descriptors, denied;
};

void roster_deinit(struct roster *roster);

static inline struct task *roster_find(const struct roster *roster, int tid)
{
	return hash_map_get_pointer(&roster->tasks, (uint64_t)tid, 0);
}

#define roster_for_each(item, roster)                                                              \
	hash_map_for_each (entry, &(roster)->tasks)                                                \
		for (struct task * (item) = (void *)(uintptr_t)entry->value; (item); (item) = NULL)

/** Replaces any earlier task of that id. */
struct task *roster_add(struct roster *roster, int pid, int tid, uint64_t time);
void roster_remove(struct roster *roster, struct task *task);
void roster_wait(struct roster *roster, struct task *task, uint64_t deadline);
/** Counts the task's error. Not before its end, as a task may still open events for itself. */
void roster_settle(struct roster *roster, struct task *task);

/** Takes a fork, exec or exit from a buffer. */
void roster_observe(struct roster *roster, const struct observation *seen);
/** A task's own events are dead. No record says so if that was before their buffer was mapped. */
void roster_hang_up(struct roster *roster, int tid, uint32_t source);
/**
 * Where it is in doubt whether a task has inherited events, it gets others. Only the samples of its
 * newest set count.
 */
bool roster_wants_sample(struct roster *roster, const struct observation *sample);
