/* From a trace's own clock to the wall clock, which is the merged trace's. */
#pragma once

#include "base/memory.h"

/** One moment on both clocks. */
struct sync_point {
	uint64_t own, wall;
};

/** Straight lines between the sync points; neither time falls from one to the next. */
struct alignment {
	ARRAY(struct sync_point) points;
};

/**
 * @param pairs The value of LO2S::CLOCK_PAIRS.
 * @param steps Receives how often the wall clock was set during the run.
 * @return false if the text is not a list of pairs.
 */
bool alignment_init(struct alignment *alignment, const char *pairs, size_t *steps);
/** @param cursor Starts at 0, and serves a series of times that never fall. */
uint64_t alignment_apply(const struct alignment *alignment, size_t *cursor, uint64_t time);
