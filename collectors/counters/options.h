#pragma once

#include "options/table.h"

extern struct counters_settings {
	string_list events, polled_events;
	bool standard;
	const char *leader;
	uint64_t frequency, count;
} counters_settings;

/** Whether there is a group of counters that the kernel reads. */
static inline bool counters_have_group(void)
{
	return counters_settings.events.count || counters_settings.standard ||
	       counters_settings.leader;
}
