/* What a trace says about its program, worked out in one pass over the events. */
#pragma once

#include "report/input/stream.h"

struct analysis;

/** The trace must outlive the analysis. */
struct analysis *analysis_create(const struct trace *trace, const struct selection *selection);
void analysis_destroy(struct analysis *analysis);
void analysis_take(struct analysis *analysis, const struct event *event);
/** Follows the last event, and precedes any look at the results. */
void analysis_finish(struct analysis *analysis);

/** All of the above, on a stream of its own. @return NULL after printing an error. */
struct analysis *analysis_run(struct trace *trace, const struct selection *selection);

struct weight {
	uint64_t samples;
	uint64_t time; /**< Nanoseconds of CPU time; without samples, from Enter to Leave. */
};

bool analysis_has_samples(const struct analysis *analysis);
/** @param context An index into the trace's contexts. */
struct weight analysis_self(const struct analysis *analysis, uint32_t context);
/** With all that lies below the context. */
struct weight analysis_total(const struct analysis *analysis, uint32_t context);
/** Whether the context is the one around a whole thread, which call paths leave out. */
bool analysis_is_thread_root(const struct analysis *analysis, uint32_t context);
