/* The writer's side of the memory that it shares with the program. */
#pragma once

#include "collectors/collector.h"

struct shm_mapping {
	int fd;
	struct shm *shm;
	size_t size;
	struct shm_settings settings; /**< Out of the program's reach. */
};

/**
 * The memory shows the writer as alive for as long as the calling thread lives.
 *
 * @return false after printing an error.
 */
bool shm_mapping_create(struct shm_mapping *shared, const struct run_plan *plan,
			uint64_t spool_limit);
