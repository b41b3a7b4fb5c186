/* What a trace says about its program, worked out in one pass over the events. */
#pragma once

#include "otf2/stream.h"

struct analysis;

/** The trace must outlive the analysis. */
struct analysis *analysis_create(const struct trace *trace, const struct selection *selection);
void analysis_destroy(struct analysis *analysis);
void analysis_take(struct analysis *analysis, const struct event *event);
/** Follows the last event, and precedes any look at the results. */
void analysis_finish(struct analysis *analysis);

/** All of the above, on a stream of its own. @return NULL after printing an error. */
struct analysis *analysis_run(struct trace *trace, const struct selection *selection);

/** What functions, lines and call paths are weighed by. */
enum measure {
	MEASURE_CPU_TIME,
	MEASURE_ELAPSED_TIME, /**< From Enter to Leave, where nothing tells when a thread ran. */
	MEASURE_EVENTS,	      /**< The sampled event, which is not a clock. */
	MEASURE_SAMPLES,      /**< Of such an event, with a period that the kernel has varied. */
};

static inline bool is_time(enum measure measure)
{
	return measure == MEASURE_CPU_TIME || measure == MEASURE_ELAPSED_TIME;
}

struct weight {
	uint64_t samples;
	uint64_t amount; /**< Of the analysis's measure. */
};

bool analysis_has_samples(const struct analysis *analysis);
/** @param context An index into the trace's contexts. */
struct weight analysis_self(const struct analysis *analysis, uint32_t context);
/** Whether the context is the one around a whole thread, which call paths leave out. */
bool analysis_is_thread_root(const struct analysis *analysis, uint32_t context);
