/* Estimates whole counts where the kernel let a group count only part of the time. */
#pragma once

#include "base/util.h"
#include "protocol/counter_layout.h"

/** What the kernel has counted since the start. Times are nanoseconds on a CPU. */
struct raw_counts {
	uint64_t enabled, running;
	uint64_t counts[MAX_COUNTERS];
};

struct scaled_count {
	uint64_t raw;
	double estimate;
};

/** The state at the last reading in which the group had counted. Starts as all zeros. */
struct scaling {
	uint64_t enabled, running;
	size_t count;
	struct scaled_count *counters;
};

/**
 * Scales each interval by itself, so that no estimate ever falls.
 *
 * @param is_last If the group has not run since the last reading, its mean rate stands in.
 * @return false if the reading tells nothing, which leaves all as it was.
 */
bool scaling_update(struct scaling *scaling, const struct raw_counts *reading, bool is_last);
