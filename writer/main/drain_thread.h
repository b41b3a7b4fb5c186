/*
 * The thread that drains, unwinds and spools. It is not the main thread because perf's buffers
 * hold only milliseconds of stack copies, and must be emptied however long this work takes.
 */
#pragma once

#include "collectors/collection.h"
#include "writer/drain/drain.h"

struct drain_thread {
	struct drain_setup setup;
	struct collection *collection;
	uint64_t interval; /**< The longest time between two rounds. */
	uint64_t window_end;
	const char *folder_name;  /**< For messages. */
	uint64_t kernel_interval; /**< 0 without kernel metrics. */

	/** Readable once the window is over, and once the first process is in exit. */
	int event_fd;
	_Atomic bool window_over;
	_Atomic bool stop_wanted;
	bool failure_told;
	uint64_t kernel_due;
	struct drain *drain;
	pthread_t id;
};

/** Set the first group of fields before. @return false after printing an error. */
bool drain_thread_start(struct drain_thread *thread);
/** Ends the recording. The spool is the caller's again. */
void drain_thread_stop(struct drain_thread *thread);
/** If the spool has failed, tells the user once and calls spool_state_failure(). */
void drain_thread_check_spool(struct drain_thread *thread, const char *property);
