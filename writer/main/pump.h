/*
 * The thread that drains, unwinds and spools. It is not the main thread because perf's buffers
 * hold only milliseconds of stack copies, and must be emptied however long this work takes.
 */
#pragma once

#include "collectors/bpf_io/syscall_io.h"
#include "collectors/perf/watcher.h"
#include "collectors/system/system.h"
#include "writer/collection/collection.h"
#include "writer/drain/drain.h"

struct pump {
	struct drain_setup setup;
	struct watcher *watcher;
	struct syscall_io *syscall_io;
	uint64_t interval; /**< The longest time between two rounds. */
	uint64_t window_end;
	const char *folder_name;  /**< For messages. */
	uint64_t kernel_interval; /**< 0 without kernel metrics. */
	uint64_t kernel_due;
	struct collection *collection;
	struct system *system; /**< NULL outside system mode. */

	/** Readable once the window is over, and once the first process is in exit. */
	int event_fd;
	_Atomic bool window_over;
	_Atomic bool stop_wanted;
	bool failure_told;
	pthread_t thread;
};

/** Set the first group of fields before. @return false after printing an error. */
bool pump_start(struct pump *pump);
/** Ends the recording. The spool is the caller's again. */
void pump_stop(struct pump *pump);
/** If the spool has failed, tells the user once and calls spool_state_failure(). */
void pump_check_spool(struct pump *pump, const char *property);
