/* A perf event's mapped buffer, read into observations. */
#pragma once

#include <linux/perf_event.h>

#include "base/clock_map.h"
#include "base/hash_map.h"
#include "protocol/observation.h"

struct perf_buffer {
	struct perf_event_mmap_page *header;
	size_t pages;	 /**< Of data. */
	uint32_t source; /**< Of all its records; 0 for a CPU's buffer, which families share. */
};

/** An unwritable buffer is never full and cannot be read. @return false, with errno set. */
bool perf_buffer_map(struct perf_buffer *buffer, int fd, size_t pages, bool writable);
/** Accepts one that is not mapped. */
void perf_buffer_unmap(struct perf_buffer *buffer);

#define PERF_QUEUE_LIMIT (48 * MIB)

struct perf_reader {
	const struct perf_event_attr *attr;
	struct observations *queue;
	size_t queue_limit;	    /**< In bytes. Past it, samples and switches are dropped. */
	uint64_t first_sample_time; /**< Earlier samples are not wanted. */
	struct hash_map families;   /**< From an event's id to its source. */
	struct clock_map times;	    /**< All zeros where perf uses the run's clock. */
	bool is_filtered;	    /**< The CPUs' events follow a cgroup. */
	uint64_t lost_by_kernel, lost_by_backlog, throttles;
};

void perf_buffer_read(struct perf_buffer *buffer, struct perf_reader *reader);
/** How many records an event has lost, which only Linux 6.0 and later tell. */
uint64_t perf_lost_count(int fd);
