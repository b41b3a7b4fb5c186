/* Decides which perf events each thread gets, from the options and from what this kernel allows. */
#pragma once

#include "base/memory.h"
#include "options/options.h"
#include "protocol/shm.h"

struct perf_plan {
	bool available; /**< Without perf, the rest is unset. */
	struct perf_event_attr events[THREAD_EVENT_COUNT];
	bool sampling;
	bool counting; /**< Threads get counters too; see counters/plan.h. */
	const char *event_name;
	uint64_t period;
	bool period_is_time;
	uint32_t stack_bytes; /**< That a sample of the program may copy. */
	/** Data pages of a buffer: the fewest of any use, for whole stack copies, and at most. */
	size_t smallest_pages, least_pages, most_pages;
	size_t samples_per_buffer; /**< Where fewer would fit, stack copies are shortened. */
	ARRAY(char *) notes;	   /**< Sentences for the summary. */
};

/** @return false after printing an error, if something asked for by name is unavailable. */
bool perf_plan_init(struct perf_plan *plan, const struct options *options);
void perf_plan_deinit(struct perf_plan *plan);

#define PERF_CLOCK_REFUSAL                                                                         \
	"the kernel gives hardware events no other clock than -k monotonic-raw or -k monotonic; "  \
	"choose one of those"

/** Hardware events interrupt with an NMI, in which the kernel can read only these clocks. */
static inline bool perf_clock_suits_hardware(clockid_t clock)
{
	return clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_RAW;
}

/** @return A descriptor, or -errno. */
int perf_open(const struct perf_event_attr *attr, int tid, int cpu);
/** The cause and the remedy for a failure of perf_open(). The caller frees it. */
char *perf_explain(int error, bool needs_kernel);
