/* Turns the records of a sampler's buffer into observations. */
#pragma once

#include "base/clock_map.h"
#include "base/hash_map.h"
#include "collectors/events/buffer.h"
#include "protocol/observation.h"

#define PERF_QUEUE_LIMIT (48 * MIB)

struct perf_reader {
	const struct perf_event_attr *attr;
	struct observations *queue;
	size_t queue_limit;	    /**< In bytes. Past it, samples and switches are dropped. */
	uint64_t first_sample_time; /**< Earlier samples are not wanted. */
	struct hash_map set_ids;    /**< From an event's id to its event set. */
	struct clock_map times;	    /**< All zeros where perf uses the run's clock. */
	bool is_filtered;	    /**< The CPUs' events follow a cgroup. */
	uint64_t lost_by_kernel, lost_by_backlog, throttles;
};

void perf_buffer_read(struct perf_buffer *buffer, struct perf_reader *reader);
/** How many records an event has lost, which only Linux 6.0 and later tell. */
uint64_t perf_lost_count(int fd);
