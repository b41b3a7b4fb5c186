/* The share that lo2s.h and the kernel metrics have of the drain's model. It starts as zeros. */
#pragma once

#include "protocol/kernel_metrics.h"
#include "writer/drain/catalog.h"

/** A process inherits it, and keeps it across exec. */
enum pause_state {
	PAUSE_NONE,
	PAUSE_UNTIL_RESUMED,
	PAUSE_FOR_GOOD,
};

struct paused_thread {
	struct spool_stream *stream; /**< The thread's own, put aside; NULL unless it is paused. */
	size_t shown_scopes;	     /**< Those that were open before the pause, and still are. */
	uint64_t since;
	uint32_t node; /**< Of <paused>, once that has been entered. */
};

struct kernel_thread {
	struct kernel_totals totals;
	struct kernel_mark mark;
	uint64_t own_transfers;
	uint64_t read_at; /**< 0 before the first reading. */
};

struct api_thread {
	struct paused_thread paused;
	struct kernel_thread kernel;
	uint64_t regions_too_deep; /**< Those that have begun and are not shown. */
};

struct api_model {
	struct kernel_choice kernel;
	uint32_t rising_metric, rate_metric; /**< 0 if none of the kind is chosen. */
	uint64_t idle;

	enum pause_state first_pause; /**< Of a process whose parent is unknown. */
	bool has_paused, has_resumed;
	uint32_t paused_region;

	struct made_up_names regions, metrics;
	uint64_t stray_ends, regions_too_deep, dropped_values;
	bool has_merged_regions;
};
