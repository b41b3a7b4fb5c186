/* Converts the readings of another clock to the run's, along a line through two comparisons. */
#pragma once

#include "base/clock.h"

struct clock_pair {
	uint64_t other, time;
};

struct clock_map {
	const struct trace_clock *clock;
	uint64_t (*read_other)(void);
	/** The line starts at a pair that is old enough for their errors not to tilt it. */
	struct clock_pair oldest, next_oldest, newest;
	double slope;
};

/** The quickest of a few readings of both, as any one may be interrupted. */
struct clock_pair clock_compare(const struct trace_clock *clock, uint64_t (*read_other)(void));

void clock_map_init(struct clock_map *map, const struct trace_clock *clock,
		    uint64_t (*read_other)(void));
/** Call it before converting readings that are newer than its last call. */
void clock_map_update(struct clock_map *map);
/** The same with a comparison made elsewhere. */
void clock_map_add(struct clock_map *map, struct clock_pair pair);

static inline uint64_t clock_map_convert(const struct clock_map *map, uint64_t other)
{
	/* Clamped, as the reading may be any bytes. */
	double distance = (double)(int64_t)(other - map->newest.other) * map->slope;
	distance = distance > 0x1p62 ? 0x1p62 : distance;
	distance = distance < -0x1p62 ? -0x1p62 : distance;
	return map->newest.time + (uint64_t)(int64_t)distance;
}

/** The inverse, for a time that is not far from the last comparison. */
static inline uint64_t clock_map_invert(const struct clock_map *map, uint64_t time)
{
	return map->newest.other +
	       (uint64_t)(int64_t)((double)(int64_t)(time - map->newest.time) / map->slope);
}
