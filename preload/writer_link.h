/* Talking to the writer, and waiting for it no longer than it makes progress. */
#pragma once

#include "preload/state.h"

#define WAIT_SLICE_NS (50 * NS_PER_MS)

/** Zeroed at the start of a wait. */
struct patience {
	uint32_t progress;
	uint32_t idle_slices;
};

/**
 * Whether to wait another WAIT_SLICE_NS. Slices are counted, not timed, so that suspending the
 * whole job does not look like a stuck writer.
 *
 * @param timed_out Whether the last slice ran to its end.
 */
bool writer_worth_waiting(struct patience *patience, bool timed_out);

/** Ends all recording in this process if the writer has stopped it or died. */
bool writer_records(void);

/**
 * One handshake with the socket named @p session. Call it with signals blocked.
 *
 * @param events THREAD_EVENT_COUNT descriptors, or NULL.
 * @param shm_fd_ret For REGISTER_PROCESS.
 * @return 0 or -errno.
 */
int writer_greet(const char *session, enum register_kind kind, const int *events,
		 struct register_reply *reply_ret, int *shm_fd_ret);

/** Prints one line, unless the program has put something else in the place of standard error. */
void complain(const char *cause, int error);
