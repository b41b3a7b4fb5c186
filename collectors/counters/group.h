/* Events that are counted together: opens them on a thread or a CPU, and reads them. */
#pragma once

#include "base/util.h"
#include "collectors/counters/losses.h"
#include "collectors/events/buffer.h"
#include "collectors/events/event.h"
#include "protocol/counter_layout.h"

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

/* Estimates whole counts where the kernel let a group count only part of the time. */

/** What the kernel has counted since the start. Times are nanoseconds on a CPU. */
struct raw_counts {
	uint64_t enabled, running;
	uint64_t counts[MAX_COUNTERS];
};

struct scaled_count {
	uint64_t raw;
	double estimate;
};

/** The state at the last reading in which the group had counted. Starts as all zeros. */
struct scaling {
	uint64_t enabled, running;
	size_t count;
	struct scaled_count *counters;
};

/**
 * Scales each interval by itself, so that no estimate ever falls.
 *
 * @param is_last If the group has not run since the last reading, its mean rate stands in.
 * @return false if the reading tells nothing, which leaves all as it was.
 */
bool scaling_update(struct scaling *scaling, const struct raw_counts *reading, bool is_last);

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
 * @param target A thread; with a CPU, a cgroup's descriptor, or -1 for all tasks.
 * @param cpu -1 for wherever the thread runs.
 * @return 0, or an errno; nothing is open then. ENXIO if that CPU's kind lacks these events.
 */
int open_group_init(struct open_group *open, const struct counter_group *group, int target, int cpu,
		    enum group_start start);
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
