/* The writer's end of the sink: a queue of observations. */
#pragma once

#include <pthread.h>

#include "collectors/sink.h"
#include "protocol/observation.h"
#include "protocol/shm.h"

struct sink {
	struct shm *shm;      /**< Its doorbell is rung when the queue fills. May be NULL. */
	pthread_mutex_t lock; /**< Guards all below. No other lock is taken under it. */
	struct observations queue;
	uint32_t last_location, last_metric, last_syscall;
	uint64_t dropped;
};

#define SINK(shm_mapping) ((struct sink){ shm_mapping, .lock = PTHREAD_MUTEX_INITIALIZER })

/** Moves the queue to the end of @p to. */
void sink_collect(struct sink *sink, struct observations *to);
