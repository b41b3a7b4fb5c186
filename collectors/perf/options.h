#pragma once

#include "options/table.h"

extern struct perf_settings {
	enum choice sampling, kernel;
	const char *event;
	uint64_t count, frequency;
	bool call_graph, frame_pointers, blocked_stacks;
	uint64_t stack_bytes; /**< Never 0; a multiple of 8, at most 65528. */
} perf_settings;
