/* Decides which perf events each thread gets, from the options and from what this kernel allows. */
#pragma once

#include "collectors/collector.h"
#include "collectors/perf/options.h"

#define YAMA_SCOPE_PATH "/proc/sys/kernel/yama/ptrace_scope"

struct perf_plan {
	const struct options *options;
	struct perf_settings settings;
	int pid;	    /**< Whose CPUs count where there are several kinds; 0 for ours. */
	string_list *notes; /**< Takes sentences for the summary. */

	bool available; /**< Without perf, the rest is unset. */
	struct perf_event_attr events[THREAD_EVENT_COUNT];
	bool sampling;
	const char *event_name;
	uint64_t period;
	bool period_is_time;
	bool reads_blocked_stacks, samples_faults;
	/** Data pages of a buffer: the fewest of any use, for whole stack copies, and at most. */
	size_t smallest_pages, least_pages, most_pages;
	size_t samples_per_buffer; /**< Where fewer would fit, stack copies are shortened. */
};

/**
 * Set the first group of fields before.
 *
 * @return false after printing an error, if something asked for by name is unavailable.
 */
bool perf_plan_complete(struct perf_plan *plan);
/** The sampler of page faults that can share a buffer with @p sampler. */
struct perf_event_attr perf_fault_sampler(const struct perf_event_attr *sampler);
/** Tells the rest of the writer what is sampled. */
void perf_plan_publish(const struct perf_plan *plan, struct run_plan *run);
