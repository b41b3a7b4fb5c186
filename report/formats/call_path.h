#pragma once

#include "report/analysis/results.h"

typedef ARRAY(const struct path *) call_path;

/** Replaces the array's contents with a path's frames, the outermost first. */
static inline void list_frames(const struct analysis *analysis, const struct path *path,
			       call_path *frames)
{
	size_t depth = 1;
	for (const struct path *at = path; at->parent != NONE; depth++)
		at = &analysis->paths.items[at->parent];
	array_cover(frames, depth - 1);
	frames->count = depth;
	frames->items[--depth] = path;
	for (; depth; depth--)
		frames->items[depth - 1] = &analysis->paths.items[frames->items[depth]->parent];
}
