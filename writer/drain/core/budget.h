/*
 * How much detail the run can afford by now. After its start, it halves each time that the
 * run's length doubles, so each doubling adds about the same number of bytes.
 */
#pragma once

#include "base/clock_map.h"
#include "writer/drain/core/setup.h"

#define WINDOW_LENGTH (10 * NS_PER_MS)

struct budget {
	const struct drain_setup *setup;
	struct clock_map tsc; /**< Unused unless records carry TSC values. */
	uint64_t start;
	unsigned halvings;
	unsigned weight_bits; /**< For the samples of a process that is past its first events. */
	uint64_t long_time;   /**< An instance of this length stays an event. */
	uint64_t event_cost;  /**< A site may have one event in each such time. */
	uint64_t window_start, window_spacing;
	uint64_t totals_period;
};

void budget_init(struct budget *budget, const struct drain_setup *setup);
/** Works out the limits at @p time, and tells the threads. */
void budget_update(struct budget *budget, uint64_t time);

static inline bool budget_is_limited(const struct budget *budget)
{
	return budget->setup->settings->first_instances;
}

/** Whether so many events of one process or series are past those that are all kept. */
static inline bool budget_is_past_first(const struct budget *budget, uint64_t events)
{
	/* An instance has a record at each end. */
	return budget_is_limited(budget) &&
	       events >= 2 * (uint64_t)budget->setup->settings->first_instances;
}

/** @return The start of the window of full detail that holds @p time, or 0. */
uint64_t budget_window_at(const struct budget *budget, uint64_t time);

static inline uint64_t budget_ticks(const struct budget *budget, uint64_t time)
{
	return budget->setup->settings->uses_tsc ? clock_map_invert(&budget->tsc, time) : time;
}

static inline uint64_t budget_time(const struct budget *budget, uint64_t ticks)
{
	return budget->setup->settings->uses_tsc ? clock_map_convert(&budget->tsc, ticks) : ticks;
}
