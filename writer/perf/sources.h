/*
 * The open perf events of a run and their buffers, within the limit on locked memory.
 *
 * A thread has either events with a buffer of its own, or one event for each CPU, which its
 * children inherit and which all write to one buffer per CPU.
 */
#pragma once

#include "common/procfs.h"
#include "writer/perf/buffer.h"
#include "writer/perf/plan.h"

struct own_source {
	int tid;
	int fds[THREAD_EVENT_COUNT];
	struct perf_buffer buffers[THREAD_EVENT_COUNT];
};

struct cpu_source {
	int cpu, fd;
	struct perf_buffer buffer;
};

struct sources {
	const struct perf_plan *plan;
	int epoll_fd; /**< Readable when a buffer wants reading. */
	struct perf_reader reader;
	/** Told of each task that a buffer shows to be new. */
	void (*on_task)(void *context, const struct observation *seen, bool from_cpu_buffer);
	void *context;

	ARRAY(struct own_source) own;
	size_t own_budget; /**< In pages. */
	ARRAY(struct cpu_source) cpus;
	size_t cpu_pages;
	bool cpus_mapped;
	ARRAY(id_list) families;   /**< The descriptors of each set of inheritable events. */
	uint64_t lost_by_counters; /**< Includes what no record could report any more. */
};

void sources_init(struct sources *sources, const struct perf_plan *plan,
		  struct observations *queue);
/** Stops all events and reads the buffers a last time. */
void sources_close(struct sources *sources);

/* These three return 0 or an errno, which is ENOBUFS for lack of locked memory. */

/** Takes over a thread's events, and closes them if it cannot. */
int sources_adopt(struct sources *sources, int tid, const int fds[THREAD_EVENT_COUNT]);
/** @param at_exec Whether recording starts only with the task's next exec. */
int sources_open_own(struct sources *sources, int tid, bool at_exec);
/** Replaces any events of the thread's own. */
int sources_open_inherited(struct sources *sources, int tid, bool at_exec);

/** Reads all buffers, and closes those of threads that have ended. */
void sources_read(struct sources *sources);
/** Closes the inheritable events that no task has any more. */
void sources_prune(struct sources *sources);
