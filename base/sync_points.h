/* From one clock to another, along straight lines through moments that are known on both. */
#pragma once

#include "base/memory.h"

struct sync_point {
	uint64_t own, wall;
};

/** Neither time falls from one to the next. Without any, the clocks are the same. */
typedef ARRAY(struct sync_point) sync_points;

/** @param cursor Starts at 0, and serves a series of times that never fall. */
static inline uint64_t sync_points_apply(const sync_points *all, size_t *cursor, uint64_t time)
{
	if (!all->count)
		return time;
	while (*cursor + 1 < all->count && time >= all->items[*cursor + 1].own)
		++*cursor;
	const struct sync_point *from = &all->items[*cursor];
	if (time < from->own)
		return excess(from->wall, from->own - time);
	if (*cursor + 1 == all->count)
		return from->wall + (time - from->own);
	return from->wall + (uint64_t)((unsigned __int128)(time - from->own) *
				       (from[1].wall - from->wall) / (from[1].own - from->own));
}
