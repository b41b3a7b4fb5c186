/* Ranges of numbers that may nest or overlap: add them all, sort once, then search. */
#pragma once

#include "base/memory.h"

struct range {
	uint64_t start, end;
	uint64_t value;
	size_t enclosing; /**< 1 + the index of the last range that is open at start, or 0. */
};

/** All zeros is the empty index. */
typedef ARRAY(struct range) range_index;

/** Ignores an empty range. */
void ranges_add(range_index *ranges, uint64_t start, uint64_t end, uint64_t value);
void ranges_sort(range_index *ranges);
/** @return Of the ranges that hold @p point, the one with the greatest value; or NULL. */
const struct range *ranges_find(const range_index *ranges, uint64_t point);
/** The same among those whose value is at most @p greatest. */
const struct range *ranges_find_up_to(const range_index *ranges, uint64_t point, uint64_t greatest);
