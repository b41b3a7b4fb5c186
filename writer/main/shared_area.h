/* The writer's side of the memory that it shares with the program. */
#pragma once

#include "collectors/perf/plan.h"
#include "options/options.h"
#include "protocol/shm.h"

struct shm_mapping {
	int fd;
	struct shm *shm;
	size_t size;
	struct shm_settings settings; /**< Out of the program's reach. */
};

/**
 * The area shows the writer as alive for as long as the calling thread lives.
 *
 * @return false after printing an error.
 */
bool shm_mapping_create(struct shm_mapping *shared, const struct options *options,
			const struct perf_plan *plan);
