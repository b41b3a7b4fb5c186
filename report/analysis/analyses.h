/* Runs every analysis in one pass over a trace's events. */
#pragma once

#include "report/analysis/core/run.h"

/** Gets each event as the trace holds it, for an output that needs more than the tables. */
struct observer {
	void (*take)(void *state, const struct run *run, const struct event *event);
	void *state;
};

/**
 * The trace must outlive the result.
 *
 * @param baseline NULL without one.
 * @param observer NULL without one.
 * @return NULL after printing an error.
 */
struct run *run_analyse(struct trace *trace, const struct selection *selection,
			const struct run *baseline, const struct observer *observer);
