#pragma once

#include "options/table.h"

extern struct block_io_settings {
	bool enabled;
	uint64_t cache_size, interval_ns; /**< 0 where the user left it open. */
} block_io_settings;
