/* Pairs the beginnings and ends of I/O operations, which a handle and a matching id name. */
#pragma once

#include <pthread.h>

#include "writer/convert/core/trace.h"

struct handle {
	uint64_t descriptor;
	uint32_t file, group; /**< Each may be NONE. */
	uint32_t flags;
	bool inherited, is_device;
};

/** One thread's operations that have begun and not ended. All zeros is none. */
struct pending_io {
	struct hash_map blocking, asynchronous;
};

/** @return false if a blocking operation of that name was pending; the new one replaces it. */
bool pending_io_begin(struct pending_io *pending, uint32_t handle, uint64_t id, uint64_t mode);
/** @return false if no such operation is pending. */
bool pending_io_end(struct pending_io *pending, uint32_t handle, uint64_t id,
		    enum spool_io_mode *ret);
/** How many operations an entry of either map stands for. */
uint64_t pending_io_count(const struct hash_map_entry *entry);
void pending_io_free(struct pending_io *pending);

/**
 * Asynchronous operations that one thread begins and another ends. Finding them takes a pass over
 * the spool, which is made when a location first asks.
 */
struct cross_thread_index {
	pthread_mutex_t lock;
	bool searched;
	struct hash_map by_name;
	ARRAY(struct cross_thread_io) list;
};

struct io_trace {
	ARRAY(uint32_t) file_names;
	ARRAY(struct handle) handles;
	struct id_map file_ids, file_by_name, handle_ids;
	struct cross_thread_index cross_thread;
	_Atomic uint64_t bytes_read, bytes_written;
};

/** Whether another thread began an operation that this one ends. Each is claimed once. */
bool cross_thread_claim_end(struct trace *trace, uint32_t handle, uint64_t id,
			    enum spool_io_mode *ret);
/** Whether another thread ends an operation that this one left pending. */
bool cross_thread_claim_begin(struct trace *trace, uint32_t handle, uint64_t id);
void cross_thread_index_free(struct cross_thread_index *cross_thread);

static inline bool is_io_mode(uint64_t mode)
{
	return (mode & ~(uint64_t)IO_MODE_ASYNCHRONOUS) <= IO_MODE_FLUSH;
}
