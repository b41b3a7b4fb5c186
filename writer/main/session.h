/* One run, from its first perf event to its summary. */
#pragma once

#include "options/options.h"
#include "writer/main/door.h"
#include "writer/main/folder.h"
#include "writer/main/pump.h"
#include "writer/main/ranks.h"
#include "writer/main/shared_area.h"

enum session_mode {
	MODE_LAUNCHED,
	MODE_PRELOADED,
	MODE_ATTACHED, /**< To a process or, if its id is 0, just to the CPUs. */
};

struct session {
	const struct options *options;
	struct rank_role role;
	enum session_mode mode;
	int first_pid;
	int first_pidfd; /**< Negative before Linux 5.3. */

	struct trace_clock clock;
	struct perf_plan plan;
	struct counter_plan counters;
	struct folder folder;
	struct spool_writer *spool;
	struct shm_mapping shared;
	struct watcher *watcher;
	struct system *system; /**< NULL outside system mode. */
	struct syscall_io *syscall_io;
	struct door door;
	struct writer_ready ready;
	struct pump pump;
};

/** @return The writer's exit status. */
int session_run(const struct options *given, enum session_mode mode, int first_pid);
