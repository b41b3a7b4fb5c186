/* Faults that an analysis has found, and which of them are worth the user's attention. */
#pragma once

#include "report/analysis/core/run.h"

struct finding_kind {
	const char *name, *title, *advice;
	bool is_outside_program; /**< There is nothing to change then, so it is listed last. */
};

struct finding {
	const struct finding_kind *kind;
	const char *evidence;
	struct source_location source;
	uint64_t cost;	 /**< Of the run's time. */
	int rank;	 /**< The one at fault, or NO_RANK. */
	bool is_summary; /**< Other findings have the same time in detail, and come first. */
};

/** Whether a cost is large enough to tell the user of. */
bool is_worth_finding(const struct run *run, uint64_t cost);
/** Does nothing if it is not. The format is that of the evidence. */
void add_finding(struct run *run, const struct finding_kind *kind, uint64_t cost,
		 struct source_location source, const char *format, ...) PRINTF_LIKE(5);
void sort_findings(struct run *run);
