#pragma once

#include "options/table.h"

extern struct tracepoints_settings {
	string_list names;
	uint64_t interval_ns; /**< For interval_or_default(). */
} tracepoints_settings;
