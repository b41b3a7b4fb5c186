#pragma once

#include "report/analysis/core/run.h"

/** CPU time that no sample stands for. */
struct unsampled_time {
	uint32_t context; /**< The innermost region that was open, or NONE. */
	const char *name; /**< Of the frame below that which gets it; NULL for the region itself. */
	uint64_t time;
	bool waits, is_mpis;
	bool is_at_line; /**< The context has the line that caused it, as that of an I/O call does.
			  */
};

typedef ARRAY(struct unsampled_time) unsampled_times;

/** Only kernel_time changes them. */
unsampled_times *unsampled_times_of(const struct run *run);
