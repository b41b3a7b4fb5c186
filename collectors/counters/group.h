/* Events that are counted together: opens them on a thread or a CPU, and reads them. */
#pragma once

#include "collectors/counters/losses.h"
#include "collectors/counters/scaling.h"
#include "collectors/events/buffer.h"
#include "collectors/events/event.h"

struct counter {
	struct event event;
	bool user_only; /**< For lack of permission; the name did not ask for it. */
	enum derivation derivation;
	bool is_slots; /**< Intel's topdown events count only in a group that this one leads. */
};

struct counter_group {
	ARRAY(struct counter) counters; /**< The first sets the pace. */
	size_t first_shown;		/**< 1 if the first is not recorded. */
	uint64_t period;		/**< In events of the first; 0 if the group is polled. */
	uint64_t poll_interval;		/**< Also for a thread that can have no buffer. */
	clockid_t clock;
};

void counter_group_deinit(struct counter_group *group);
/** A hybrid CPU needs the group once for each kind of core. Only one kind can have a period. */
size_t counter_group_kinds(const struct counter_group *group);

enum group_start {
	START_NOW,
	START_AT_EXEC,
	START_LATER, /**< With open_group_start(). */
};

struct open_group {
	const struct counter_group *group;
	id_list fds;		   /**< Kind by kind, in the order of the counters. */
	size_t leader;		   /**< The counter that leads in the kernel. */
	struct perf_buffer buffer; /**< Of the first counter; the caller may map it. */
	struct scaling scaling;
	bool never_ran; /**< Although it had the time; known after the last reading. */
};

/**
 * A group with a period wakes its reader at each reading, and when the thread forks.
 *
 * @param tid -1 for all that run on @p cpu.
 * @param cpu -1 for wherever @p tid runs.
 * @return 0, or an errno; nothing is open then.
 */
int open_group_init(struct open_group *open, const struct counter_group *group, int tid, int cpu,
		    enum group_start start);
/**
 * For all tasks on a CPU, or those of a cgroup. Starts later.
 *
 * @return The same; ENXIO if that kind of core lacks these events.
 */
int open_group_init_on_cpu(struct open_group *open, const struct counter_group *group, int cpu,
			   int cgroup_fd);
/** Accepts one that is not open. */
void open_group_deinit(struct open_group *open);
void open_group_start(const struct open_group *open);

/* These two return whether open->scaling has taken a new reading. */

/** Asks the kernel now. That works after the thread's end too. */
bool open_group_poll(struct open_group *open, bool is_last);
/** Takes the next reading from the buffer, if it has one from no later than @p limit. */
bool open_group_next(struct open_group *open, uint64_t limit, uint64_t *time_ret,
		     struct counter_losses *losses);

/** Queues the newest reading as the data of @p head. */
void open_group_queue(const struct open_group *open, const struct observation *head,
		      struct observations *queue);
