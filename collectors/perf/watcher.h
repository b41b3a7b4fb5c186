/*
 * Sees to it that every task of the run has perf events, whether or not the library is in it, and
 * queues what is observed. Any thread may call these.
 */
#pragma once

#include "base/clock.h"
#include "collectors/counters/plan.h"
#include "protocol/handshake.h"
#include "protocol/observation.h"

struct watcher;

/** @param first_sample_time Earlier samples are dropped unread. */
struct watcher *watcher_create(const struct perf_plan *plan, const struct trace_clock *clock,
			       struct shm *shm, uint64_t first_sample_time);
void watcher_destroy(struct watcher *watcher);
/** Gives all tasks counters too, for that span of time. Call it before the first task is known. */
void watcher_count(struct watcher *watcher, const struct counter_plan *plan, uint64_t window_start,
		   uint64_t window_end);

/** Readable when watcher_serve() is due. */
int watcher_fd(const struct watcher *watcher);
/** Empties the buffers and follows new tasks. @return Milliseconds until it is due, or -1. */
int watcher_serve(struct watcher *watcher);

/** For a process that is about to exec. @return 0 or an errno. */
int watcher_await_exec(struct watcher *watcher, int pid);
/** For a running process, with its threads and descendants. @return 0 or an errno. */
int watcher_attach(struct watcher *watcher, int pid);
/** @param events The descriptors that came with the hello, or NULL. It takes them over. */
enum event_mode watcher_greet(struct watcher *watcher, enum register_kind kind, int pid, int tid,
			      const int *events);
void watcher_note_rank(struct watcher *watcher, int pid, uint32_t rank);
/** Whether the process has been seen to belong to the run. */
bool watcher_knows(struct watcher *watcher, int pid);
/** How many processes of the run have not ended, leaving out @p except_pid. */
size_t watcher_count_running(struct watcher *watcher, int except_pid);

/** Forgets the tasks that have ended, and queues the losses so far. Call it about once a second. */
void watcher_sweep(struct watcher *watcher);
/** Closes all events. Tasks are still counted. */
void watcher_stop(struct watcher *watcher);

/** Moves the queue to the end of @p to. @return The time up to which it is complete. */
uint64_t watcher_collect(struct watcher *watcher, struct observations *to);
