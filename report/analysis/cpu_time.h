#pragma once

#include "report/analysis/core/run.h"

/** CPU time that no sample stands for. */
struct unsampled_time {
	uint32_t context; /**< The innermost region that was open, or NONE. */
	const char *name; /**< Of the frame below that which gets it; NULL for the region itself. */
	uint64_t time;
	bool waits, is_mpis;
};

typedef ARRAY(struct unsampled_time) unsampled_times;

const unsampled_times *unsampled_times_of(const struct run *run);
