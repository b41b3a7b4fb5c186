/*
 * The open perf events of a run and their buffers, within the limits on locked memory and
 * descriptors.
 *
 * A thread has either events with a buffer of its own, or a family: one event for each CPU, which
 * its children inherit and which all write to one buffer per CPU. Each of the two is a source.
 */
#pragma once

#include "base/procfs.h"
#include "collectors/perf/budget.h"
#include "collectors/perf/buffer.h"
#include "collectors/perf/roster.h"

struct own_source {
	int tid;
	int fds[THREAD_EVENT_COUNT];
	struct perf_buffer buffers[THREAD_EVENT_COUNT];
	size_t charged_pages;
};

struct cpu_source {
	int cpu, fd;
	struct perf_buffer buffer;
};

struct sources {
	const struct perf_plan *plan;
	struct roster *roster; /**< Told of all that the buffers show about tasks. */
	int epoll_fd;	       /**< Readable when a buffer wants reading. */
	struct perf_reader reader;
	uint32_t newest; /**< Sources are numbered from 1 as they are opened. */

	struct perf_budget budget; /**< What is left of it. */
	size_t descriptors_left;
	ARRAY(struct own_source) own;
	ARRAY(struct cpu_source) cpus;
	bool cpus_mapped;
	ARRAY(id_list) families;   /**< The descriptors of each. */
	uint64_t lost_by_counters; /**< Includes what no record could report any more. */
	uint32_t shortest_stack; /**< In bytes; the plan's, unless a buffer was too small for it. */
};

void sources_init(struct sources *sources, const struct perf_plan *plan, struct roster *roster,
		  struct observations *queue);
/** Stops all events and reads the buffers a last time. */
void sources_close(struct sources *sources);

/*
 * These return 0 or an errno, which is ENOBUFS for lack of locked memory and EMFILE for lack of
 * descriptors. With @p at_exec, recording starts only with the task's next exec.
 */

/** Takes over a thread's events, and closes them if it cannot. */
int sources_adopt(struct sources *sources, int tid, const int fds[THREAD_EVENT_COUNT]);
int sources_open_own(struct sources *sources, int tid, bool at_exec);
/** Replaces any events of the thread's own. */
int sources_open_inherited(struct sources *sources, int tid, bool at_exec);
/** The last resort: a small buffer of its own, from memory that no budget promises. */
int sources_open_small(struct sources *sources, int tid, bool at_exec);

/** Reads all buffers, and closes those of threads that have ended. */
void sources_read(struct sources *sources);
/** Closes the inheritable events that no task has any more. */
void sources_prune(struct sources *sources);
