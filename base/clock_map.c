#include "base/clock_map.h"

#define READINGS 4

struct clock_pair clock_compare(const struct trace_clock *clock, uint64_t (*read_other)(void))
{
	struct clock_pair best = { 0 };
	uint64_t shortest = UINT64_MAX;
	for (int i = 0; i < READINGS; i++) {
		uint64_t before = trace_time(clock);
		uint64_t other = read_other();
		uint64_t span = trace_time(clock) - before;
		if (span < shortest)
			best = (struct clock_pair){ .other = other, .time = before + span / 2 };
		shortest = min_u64(shortest, span);
	}
	return best;
}

void clock_map_init(struct clock_map *map, const struct trace_clock *clock,
		    uint64_t (*read_other)(void))
{
	struct clock_pair first = clock_compare(clock, read_other);
	*map = (struct clock_map){ .clock = clock, .read_other = read_other, .slope = 1 };
	map->oldest = map->next_oldest = map->newest = first;
}

void clock_map_update(struct clock_map *map)
{
	clock_map_add(map, clock_compare(map->clock, map->read_other));
}

void clock_map_add(struct clock_map *map, struct clock_pair pair)
{
	if (pair.time - map->next_oldest.time > NS_PER_S) {
		map->oldest = map->next_oldest;
		map->next_oldest = pair;
	}
	map->newest = pair;
	if (pair.other > map->oldest.other)
		map->slope = (double)(pair.time - map->oldest.time) /
			     (double)(pair.other - map->oldest.other);
}
