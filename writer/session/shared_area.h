/* The writer's side of the memory that it shares with the program. */
#pragma once

#include "common/area.h"
#include "writer/options/options.h"
#include "writer/perf/plan.h"

struct shared_area {
	int fd;
	struct area *area;
	size_t size;
	struct settings settings; /**< Out of the program's reach. */
};

/**
 * The area shows the writer as alive for as long as the calling thread lives.
 *
 * @return false after printing an error.
 */
bool shared_area_create(struct shared_area *shared, const struct options *options,
			const struct perf_plan *plan);
