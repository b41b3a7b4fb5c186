/* Shares the memory that a user may lock among perf's buffers. All sizes are in pages. */
#pragma once

#include "collectors/perf/plan.h"

/** The headers of a thread's two buffers, and the data of its fork event. */
#define OWN_EXTRA_PAGES 3

struct perf_allowance {
	size_t of_user;	   /**< kernel.perf_event_mlock_kb: all the user's processes share it. */
	size_t of_process; /**< ulimit -l */
};

struct perf_allowance perf_allowance(size_t cpu_count);

struct perf_budget {
	size_t cpu_pages; /**< Of each CPU's buffer. */
	size_t own_pages; /**< For all buffers of single threads together. */
	size_t own_share; /**< One of those takes at most this part of what is left: 2 is a half. */
	size_t least_own_pages, most_own_pages;
};

struct perf_budget perf_budget(const struct perf_plan *plan, size_t cpu_count,
			       struct perf_allowance allowance);
/** @return The size for the next thread's own buffer; 0 if the CPUs' buffers serve it better. */
size_t perf_budget_next_own(const struct perf_budget *budget);
/** The ulimit -l with which no buffer is cut down, whatever else the user runs. */
size_t perf_ample_pages(const struct perf_plan *plan, size_t cpu_count);
/** The same as an argument of ulimit -l. The caller frees it. */
char *perf_ample_limit(const struct perf_plan *plan, size_t cpu_count);

/** The plan's sampler, with a stack copy short enough for a buffer of that size. */
struct perf_event_attr perf_sampler_for(const struct perf_plan *plan, size_t pages);
