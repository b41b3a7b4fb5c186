/* Pairs the beginnings and ends of I/O operations, which a handle and a matching id name. */
#pragma once

#include <pthread.h>

#include "writer/convert/trace.h"

/** One thread's operations that have begun and not ended. All zeros is none. */
struct pending_io {
	struct hash_map blocking, asynchronous;
};

/** @return false if a blocking operation of that name was pending; the new one replaces it. */
bool pending_io_begin(struct pending_io *pending, uint32_t handle, uint64_t id, uint64_t mode);
/** @return false if no such operation is pending. */
bool pending_io_end(struct pending_io *pending, uint32_t handle, uint64_t id,
		    enum spool_io_mode *ret);
/** How many operations an entry of either table stands for. */
uint64_t pending_io_count(const struct hash_map_entry *entry);
void pending_io_free(struct pending_io *pending);

/**
 * Asynchronous operations that one thread begins and another ends. Finding them takes a pass over
 * the spool, which is made when a location first asks.
 */
struct io_handovers {
	pthread_mutex_t lock;
	bool searched;
	struct hash_map by_name;
	ARRAY(struct io_handover) list;
};

/** Whether another thread began an operation that this one ends. Each is claimed once. */
bool io_handover_claim_end(struct io_handovers *handovers, struct trace *trace, uint32_t handle,
			   uint64_t id, enum spool_io_mode *ret);
/** Whether another thread ends an operation that this one left pending. */
bool io_handover_claim_begin(struct io_handovers *handovers, struct trace *trace, uint32_t handle,
			     uint64_t id);
void io_handovers_free(struct io_handovers *handovers);

static inline bool is_io_mode(uint64_t mode)
{
	return (mode & ~(uint64_t)IO_MODE_ASYNCHRONOUS) <= IO_MODE_FLUSH;
}
