#pragma once

#include "options/table.h"

extern struct system_counters_settings {
	string_list events;
	const char *config, *ldms_config;
	const char *producer, *instance, *schema;
	uint64_t component_id, interval_ns;
	int64_t offset_ns;
	bool cumulative, auto_pause;
} system_counters_settings;
