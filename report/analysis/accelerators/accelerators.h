/* What the accelerators did, and the host's calls of their runtimes. */
#pragma once

#include "report/analysis/core/run.h"

/** One physical device, with all processes and streams that use it. */
struct accelerator_use {
	const char *name, *host;
	uint32_t processes, streams;
	uint64_t time; /**< The selected part of the run, without its pauses. */
	/* In these three, what overlaps counts once. */
	uint64_t busy, kernel_time, transfer_time;
	uint64_t kernels, transfers, samples;
	uint64_t gaps, gap_time, longest_gap; /**< Between its first activity and its last. */

	uint32_t owner; /**< The process whose pauses are no gaps. */
	uint32_t open_kernels, open_transfers, open_folded;
	uint64_t since, paused_then; /**< When those numbers last changed. */
	bool has_worked;
	struct hash_map host_samples; /**< From a context to its time, in the present gap. */
};

/** Sums of kernels, transfers, calls, gaps or samples. */
struct operations {
	uint64_t count, time, longest, bytes;
	uint64_t rated_bytes, rated_time; /**< Of those with a size that no window has cut. */
	uint64_t launch_delay;		  /**< The short gaps before them. */
};

struct operation_row {
	const char *name;
	struct source_location
		source; /**< In a row of several lines, the one with the most time. */
	struct operations sums;
};

typedef ARRAY(struct operation_row) operation_rows;

enum operation_table {
	KERNELS,
	KERNEL_LINES,
	TRANSFERS,
	TRANSFER_LINES,
	IDLE_GAPS, /**< By the activity that ended them, and its line. */
	RUNTIME_CALLS,
	DEVICE_FUNCTIONS,
	DEVICE_LINES,
	OPERATION_TABLES,
};

/** What one device did in one context. */
struct device_work {
	uint32_t device, context;
	bool is_transfer;
	struct operations activities, samples;
	struct operations gaps; /**< Those that an activity of this context ended. */
	uint64_t host_time;	/**< Sampled in this context during the device's long gaps. */
};

struct accelerator_results {
	ARRAY(struct accelerator_use) devices; /**< In the trace's order. */
	ARRAY(struct device_work) work;
	operation_rows tables[OPERATION_TABLES];
};

const struct accelerator_results *accelerators_of(const struct run *run);

static inline uint64_t mean_time(const struct operations *sums)
{
	return sums->count ? sums->time / sums->count : 0;
}
