#pragma once

#include "options/table.h"

extern struct sensors_settings {
	bool enabled;
	uint64_t interval_ns; /**< For interval_or_default(). */
} sensors_settings;
