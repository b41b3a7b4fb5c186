/* Decides which counters each thread gets, and tries them before the program runs. */
#pragma once

#include "collectors/counters/group.h"
#include "collectors/perf/plan.h"

struct counter_plan {
	/** That of -E, if there is one, then one for each polled event. Empty without counters. */
	ARRAY(struct counter_group) groups;
	counter_layout layout;
};

/**
 * @param perf Takes the notes, and learns whether there are counters.
 * @return false after printing an error.
 */
bool counter_plan_init(struct counter_plan *plan, const struct options *options,
		       struct perf_plan *perf);
void counter_plan_deinit(struct counter_plan *plan);
