/* The library's side of the handshake with the writer. */
#pragma once

#include "protocol/handshake.h"

/**
 * Sends one request to the socket named in library.session. Call it with signals blocked.
 *
 * @param events THREAD_EVENT_COUNT descriptors, or NULL.
 * @param shm_fd_ret For REGISTER_PROCESS; may be NULL.
 * @return 0 or -errno; -ECONNREFUSED if there is no such writer.
 */
int register_with_writer(enum register_kind kind, const int *events,
			 struct register_reply *reply_ret, int *shm_fd_ret);
