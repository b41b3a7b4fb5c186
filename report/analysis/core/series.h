/* The metric series that mean something to the analyses. */
#pragma once

#include "otf2/trace.h"

/** RAPL's counters move once a millisecond, so a shorter span says little about power. */
#define SHORTEST_POWER_SPAN (10 * NS_PER_MS)

/** Whether a series says which CPU runs a thread. */
static inline bool is_cpu_series(const struct series *series)
{
	return series->thread != NONE && !strcmp(series->name, CPU_METRIC);
}

/** Whether a value of such a series says that the thread runs. */
static inline bool names_cpu(double value)
{
	return value >= 0 && value < UINT32_MAX;
}

static inline bool is_energy_series(const struct series *series)
{
	return series->mode == OTF2_METRIC_ACCUMULATED_START && !strcmp(series->unit, ENERGY_UNIT);
}

static inline bool holds_thread_metrics(const struct location *location)
{
	return location->type == OTF2_LOCATION_TYPE_METRIC && location->tid;
}

/** Whether a series counts for a thread. That includes the times that go with the counters. */
static inline bool is_counter_series(const struct trace *trace, const struct series *series)
{
	return series->thread != NONE && series->mode == OTF2_METRIC_ACCUMULATED_START &&
	       holds_thread_metrics(&trace->locations.items[series->location]);
}
