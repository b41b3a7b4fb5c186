/*
 * The open perf events of a run and their buffers, within the limits on locked memory and
 * descriptors.
 *
 * A thread has either events with a buffer of its own, or inherited events: one for each CPU,
 * which its children inherit and which all write to one buffer per CPU. Either is an event set.
 */
#pragma once

#include "base/procfs.h"
#include "collectors/perf/budget.h"
#include "collectors/perf/records.h"
#include "collectors/perf/task_table.h"

struct own_set {
	int tid;
	int fds[THREAD_EVENT_COUNT];
	struct perf_buffer buffers[THREAD_EVENT_COUNT];
	size_t charged_pages;
	int fault_fd; /**< Its sampler of page faults, or -1. */
};

struct cpu_output {
	int cpu, fd;
	struct perf_buffer buffer;
};

struct event_sets {
	const struct perf_plan *plan;
	struct task_table *tasks; /**< Told of all that the buffers show about tasks. */
	int epoll_fd;		  /**< Readable when a buffer wants reading. */
	struct perf_reader reader;
	uint32_t newest; /**< Sets are numbered from 1 as they are opened. */

	struct perf_budget budget; /**< What is left of it. */
	size_t descriptors_left;
	size_t descriptors_kept; /**< The samplers of page faults leave so many for new tasks. */
	ARRAY(struct own_set) own;
	ARRAY(struct cpu_output) cpus;
	bool cpus_mapped;
	/** The descriptors of each inherited set, and of each task's samplers of page faults. */
	ARRAY(id_list) per_cpu;
	uint64_t lost_by_counters; /**< Includes what no record could report any more. */
	uint32_t shortest_stack; /**< In bytes; the plan's, unless a buffer was too small for it. */
};

void event_sets_init(struct event_sets *sets, const struct perf_plan *plan,
		     struct task_table *tasks, struct observations *queue, int epoll_fd);
/** Stops all events and reads the buffers a last time. */
void event_sets_close(struct event_sets *sets);

/*
 * These return 0 or an errno, which is ENOBUFS for lack of locked memory and EMFILE for lack of
 * descriptors. With @p at_exec, recording starts only with the task's next exec.
 */

/** Takes over a thread's events, and closes them if it cannot. */
int event_sets_adopt(struct event_sets *sets, int tid, const int fds[THREAD_EVENT_COUNT]);
int event_sets_open_own(struct event_sets *sets, int tid, bool at_exec);
/** Replaces any events of the thread's own. */
int event_sets_open_inherited(struct event_sets *sets, int tid, bool at_exec);
/** The last resort: a small buffer of its own, from memory that no budget promises. */
int event_sets_open_small(struct event_sets *sets, int tid, bool at_exec);

/** Samples a task's page faults too, into the buffers that it has. Its children are left out. */
void event_sets_sample_faults(struct event_sets *sets, const struct task *task);

/** Reads all buffers, and closes those of threads that have ended. */
void event_sets_read(struct event_sets *sets);
/** Lengthens the periods of threads' own events. The copies of an inherited one would not follow.
 */
void event_sets_slow_sampling(struct event_sets *sets, weight_bits_getter *get, void *argument);
/** Closes the inheritable events that no task has any more. */
void event_sets_prune(struct event_sets *sets);
