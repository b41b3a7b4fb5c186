/* Decides which counters each thread gets, and tries them before the program runs. */
#pragma once

#include "collectors/counters/group.h"

struct counter_plan {
	/** That of -E, if there is one, then one for each polled event. Empty without counters. */
	ARRAY(struct counter_group) groups;
	counter_layout layout;
};

/**
 * @param sampler The event that is sampled beside the counters.
 * @param notes Takes sentences for the summary.
 * @return false after printing an error.
 */
bool counter_plan_init(struct counter_plan *plan, const struct perf_event_attr *sampler,
		       string_list *notes);
void counter_plan_deinit(struct counter_plan *plan);
