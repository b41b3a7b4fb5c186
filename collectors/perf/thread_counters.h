/*
 * Gives each thread of the run its counters, and queues their readings. It learns of threads from
 * the observations in the queue. All of these accept NULL, for a run without counters.
 */
#pragma once

#include "collectors/counters/plan.h"
#include "collectors/perf/event_sets.h"

struct thread_counters;

/**
 * @param sets Its queue, epoll descriptor and limits are shared.
 * @return NULL if the plan is empty.
 */
struct thread_counters *thread_counters_create(const struct counter_plan *plan,
					       struct event_sets *sets,
					       const struct collector_context *context);
/** Takes the last readings, and reports the losses. */
void thread_counters_destroy(struct thread_counters *counters);

/** For a thread that waits until this has returned. */
void thread_counters_add(struct thread_counters *counters, int pid, int tid, bool at_exec);
/** Call it after each read of the event sets. */
void thread_counters_update(struct thread_counters *counters);
/** Call it before the queue is emptied. */
void thread_counters_hand_over(struct thread_counters *counters);
/** Queues the losses that are new. */
void thread_counters_report(struct thread_counters *counters);
