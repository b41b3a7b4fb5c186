/* The requests, and the matched messages, whose completion has yet to be recorded. */
#pragma once

#include "preload/mpi/communicators.h"

struct request {
	struct communicator *communicator; /**< It holds a reference. May be NULL. */
	uint64_t serial;		   /**< Rises with each that is remembered. */
	/** One with the same handle, whose thread has yet to record its completion. */
	struct request *earlier;
	struct mpi_event event; /**< Of a send or a collective operation. */
	uint64_t receive_id;	/**< One handle may stand for both a send and a receive. */
	int source, tag;	/**< Of a receive, as they were asked for. */
	bool sends, receives, is_collective;
	bool is_persistent, is_active;
	bool is_event; /**< Its start is. */
};

/** A handle of a message may equal one of a request. */
enum request_kind {
	OF_REQUEST,
	OF_MESSAGE,
};

/** An id for a request's events, which no other has in this process. */
uint64_t request_new_id(void);
/** No request that is remembered after this call has a serial up to the result. */
uint64_t requests_now(void);

/** With several threads each is, or its completion could find another's that has just ended. */
static inline bool request_is_needed(const struct request *request)
{
	return mpi_lock.is_needed ||
	       (request->is_active && (request->receives || request->is_event));
}

/* These need the lock. */
void request_remember(mpi_handle handle, enum request_kind kind, const struct request *request);
/**
 * Another thread may get a handle as soon as MPI has freed it, and before the call has returned.
 *
 * @param before requests_now() from before that call.
 * @return NULL if it is not known.
 */
struct request *request_find(mpi_handle handle, enum request_kind kind, uint64_t before);
void request_forget(mpi_handle handle, enum request_kind kind, struct request *request);
