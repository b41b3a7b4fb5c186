/* Faults that an analysis has found, and which of them are worth the user's attention. */
#pragma once

#include "report/analysis/core/user_code.h"

struct finding_kind {
	const char *name, *title, *advice;
	bool is_outside_program; /**< There is nothing to change then, so it is listed last. */
	/** Places of one kind share no time, and chance makes none, so small ones can be summed. */
	bool adds_up;
};

struct finding {
	const struct finding_kind *kind;
	const char *evidence;
	struct source_location source;
	uint64_t cost;	 /**< Of the run's time. */
	uint64_t places; /**< More than 1 for a sum, whose source is its largest part. */
	int rank;	 /**< The one at fault, or NO_RANK. */
	bool is_summary; /**< Other findings have the same time in detail, and come first. */
};

/** The places of one kind that are each too small for a finding. */
struct small_findings {
	struct finding largest;
	char *evidence; /**< Of that one. */
	uint64_t count, cost;
};

/** Whether a cost is large enough to tell the user of. */
bool is_worth_finding(const struct run *run, uint64_t cost);
/**
 * The format is that of the evidence.
 *
 * @return The finding, until the next is added. NULL for a smaller cost, which counts only in a
 * sum.
 */
struct finding *add_finding(struct run *run, const struct finding_kind *kind, uint64_t cost,
			    struct source_location source, const char *format, ...) PRINTF_LIKE(5);
/**
 * One finding for a kind of time that every program has a little of, so it must cost more.
 *
 * @param lines Their costs, the largest first. @param evidence A whole sentence.
 */
void add_finding_of_lines(struct run *run, const struct finding_kind *kind,
			  const line_amounts *lines, const char *evidence);
/** Adds those sums, drops what a virtual machine's host may have caused, and sorts. */
void finish_findings(struct run *run);
