/* What the OpenMP analysis offers to the others. */
#pragma once

#include "report/analysis/core/run.h"

/** The sums over threads that the efficiencies are made of: U, S, L and D. */
struct openmp_times {
	uint64_t useful, outside, imbalance, least_idle;
};

struct parallel_region {
	const char *name;
	struct source_location source;
	uint64_t instances, time, barrier_wait, lock_wait;
	uint32_t threads; /**< Its largest team. */
	struct openmp_times times;
};

/** Code that other threads were waiting for. */
struct wait {
	const char *kind;
	struct source_location source;
	uint64_t time;
};

struct openmp_results {
	uint32_t threads; /**< 0 without parallel regions. */
	struct openmp_times times;
	uint64_t barrier_wait, lock_wait, preempted, tasks;
	uint64_t team_delay; /**< What the threads' waits for a CPU have cost the run. */
	uint64_t wake_delay; /**< The part of those that shows as blocked time. */
	ARRAY(struct parallel_region) regions;
	ARRAY(struct wait) waits;
};

const struct openmp_results *openmp_of(const struct run *run);

/** Below this, the report says why, whether or not it has a finding. */
#define LOW_EFFICIENCY 0.8

struct efficiencies {
	double parallel, serialization, load_balance, scheduling;
};

static inline struct efficiencies efficiencies_of(const struct openmp_times *times)
{
	uint64_t balanced = times->useful + times->least_idle;
	uint64_t inside = balanced + times->imbalance;
	uint64_t whole = inside + times->outside;
	return (struct efficiencies){ .parallel = ratio(times->useful, whole, 1),
				      .serialization = ratio(inside, whole, 1),
				      .load_balance = ratio(balanced, inside, 1),
				      .scheduling = ratio(times->useful, balanced, 1) };
}
