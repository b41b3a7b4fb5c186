/*
 * System mode: one perf event for each CPU, whose records become observations. Any thread may call
 * these, and all but the first accept NULL, for a run in another mode.
 */
#pragma once

#include "base/clock.h"
#include "collectors/counters/plan.h"
#include "protocol/observation.h"

struct system;

/** Tries all that can be refused, and starts nothing. @return NULL after printing an error. */
struct system *system_create(const struct options *options);
void system_destroy(struct system *system);
/** What is sampled, and the notes for the summary. Not for NULL. */
const struct perf_plan *system_plan(const struct system *system);
/** @return NULL if this user can record CPUs, or the cause and the remedy. The caller frees it. */
char *system_obstacle(void);

struct system_setup {
	const struct trace_clock *clock;
	struct shm *shm;
	const struct counter_plan *counters;
	uint64_t window_start, window_end; /**< The start is 0 for at once. */
};

/** @return false after printing an error. */
bool system_start(struct system *system, const struct system_setup *setup);
/** The longest that system_collect() should wait. */
uint64_t system_interval(const struct system *system);
/** Readable when system_serve() is due; -1 for NULL. */
int system_fd(const struct system *system);
/** For the main thread, in each turn of its loop. */
void system_serve(struct system *system, bool is_due);
/** Moves all that has happened so far to the end of @p to. */
void system_collect(struct system *system, struct observations *to);
/** Ends the events. One more system_collect() takes the rest. */
void system_stop(struct system *system);
