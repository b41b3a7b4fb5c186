/* From an event's name to what perf_event_open needs. */
#pragma once

#include <linux/perf_event.h>

#include "common/util.h"

/** Sets the type, the config and what :u and :k exclude. @return false after printing an error. */
bool event_resolve(const char *name, struct perf_event_attr *attr);

static inline bool event_counts_time(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
						    attr->config == PERF_COUNT_SW_TASK_CLOCK);
}
