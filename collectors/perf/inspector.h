/*
 * A thread that looks at the program's threads in /proc now and then. It reads the stacks of those
 * that are blocked, and has the page faults of those sampled that turn out to cause many.
 */
#pragma once

#include "collectors/perf/attach.h"

/** What the inspector shares with the rest of the collector. */
struct inspected {
	struct attacher *attacher;
	pthread_mutex_t *lock; /**< Guards the attacher. */
	/** Under that lock: brings the task table up to date. */
	void (*read_buffers)(void *argument);
	void *argument;
	uint64_t window_start;
};

/** @return NULL if the plan has no work for it, or after queueing a note. */
struct inspector *inspector_start(const struct inspected *inspected);
/** Call it without the lock. Accepts NULL. */
void inspector_stop(struct inspector *inspector);
