/* The weight of each function, line and call path. Lists have the most work first. */
#pragma once

#include "report/analysis/core/run.h"

struct weight {
	uint64_t samples;
	uint64_t amount; /**< Of the run's measure. */
};

static inline void add_weight(struct weight *sum, struct weight part)
{
	sum->samples += part.samples;
	sum->amount += part.amount;
}

static inline bool is_empty(struct weight weight)
{
	return !weight.samples && !weight.amount;
}

struct function {
	const char *name, *file, *binary;
	uint32_t line;
	struct weight self, total;
	uint64_t waiting; /**< The part of its own that spins in an OpenMP wait, or is in MPI. */
};

struct line {
	struct source_location source;
	struct weight weight;
	uint64_t waiting;
};

static inline int compare_lines(const void *left, const void *right)
{
	const struct line *a = left, *b = right;
	return descending(a->weight.amount - a->waiting, b->weight.amount - b->waiting);
}

/** A node of the call tree, with all lines of a function merged. Its parent comes before it. */
struct call_path {
	const char *name;
	uint32_t parent; /**< NONE for an outermost frame. */
	struct weight self, total;
	uint64_t waiting;
	bool is_users; /**< As opposed to code of the system or a runtime. */
	bool is_user_region;
};

struct context_weight {
	struct weight self, total;
	uint64_t waiting;
};

struct profile {
	struct run *run;
	struct weight whole;
	uint64_t waiting;
	uint64_t in_mpi; /**< A part of that. */
	ARRAY(struct function) functions;
	ARRAY(struct line) lines;
	ARRAY(struct call_path) call_paths;   /**< In the order of the tree. */
	ARRAY(struct context_weight) weights; /**< By context. */
};

const struct profile *profile_of(const struct run *run);

typedef ARRAY(const struct call_path *) frame_list;

/** A call path's frames, the outermost first. The caller frees the array. */
static inline frame_list list_frames(const struct profile *profile, const struct call_path *last)
{
	size_t depth = 1;
	for (const struct call_path *at = last; at->parent != NONE; depth++)
		at = &profile->call_paths.items[at->parent];
	frame_list frames = { 0 };
	array_cover(&frames, depth - 1);
	frames.items[depth - 1] = last;
	for (size_t i = depth - 1; i; i--)
		frames.items[i - 1] = &profile->call_paths.items[frames.items[i]->parent];
	return frames;
}
