/* Two analyses side by side. Functions and regions are matched by name. */
#pragma once

#include "report/analysis/results.h"

enum side {
	CURRENT,
	BASELINE,
	SIDES,
};

struct function_pair {
	const char *name, *file;
	uint64_t self[SIDES], total[SIDES], waiting[SIDES];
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

static inline uint64_t distance(uint64_t a, uint64_t b)
{
	return max_u64(a, b) - min_u64(a, b);
}

void comparison_init(struct comparison *comparison, const struct analysis *current,
		     const struct analysis *baseline);
void comparison_deinit(struct comparison *comparison);
/** Otherwise no functions are compared. */
bool measures_agree(const struct analysis *current, const struct analysis *baseline);
