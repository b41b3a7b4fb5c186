/* Two analyses side by side. Functions and regions are matched by name. */
#pragma once

#include "report/analysis/results.h"

enum side {
	CURRENT,
	BASELINE,
	SIDES,
};

struct function_pair {
	const char *name;
	uint64_t self_time[SIDES], total_time[SIDES], wait_time[SIDES];
};

struct region_pair {
	const char *name;
	const struct parallel_region *region[SIDES]; /**< NULL on a side that lacks it. */
};

/** The largest change of time comes first. */
struct comparison {
	ARRAY(struct function_pair) functions;
	ARRAY(struct region_pair) regions;
};

void comparison_init(struct comparison *comparison, const struct analysis *current,
		     const struct analysis *baseline);
void comparison_deinit(struct comparison *comparison);
