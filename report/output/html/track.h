/*
 * Intervals that follow each other in time, such as one thread's I/O calls. All tracks of a page
 * share a budget: when it is spent, the fullest ones merge neighbours, and the others stay exact.
 */
#pragma once

#include "base/memory.h"

/** One interval, or several that were merged. */
struct span {
	uint64_t start, end;
	uint64_t count;
	uint64_t busy; /**< The sum of the intervals' lengths. */
	union {
		/** Of the merged intervals, the one that fills most of the time, if any does. */
		struct {
			uint32_t context, file; /**< A block request has no context. */
			uint64_t lead;
		};
		struct {
			double least, mean, most;
		};
	};
};

struct track {
	ARRAY(struct span) spans;
	uint64_t grain; /**< No merged span is longer; 0 while the track is exact. */
	bool has_values;
};

/** All zeros is the empty set. */
struct track_set {
	ARRAY(struct track *) tracks;
	size_t span_count;
	unsigned halvings; /**< Of the number of spans that one track may hold. */
};

struct track *track_create(struct track_set *set, bool has_values);
/** @param span Starts no earlier than the last one ended. */
void track_add(struct track_set *set, struct track *track, const struct span *span);
