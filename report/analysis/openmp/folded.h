/* What the totals and the events say about each parallel region that has both. */
#pragma once

#include "report/analysis/openmp/state.h"

struct folded_member {
	int64_t work; /**< What totals add to its work; they may also take some away. */
	uint64_t event_work, sampled;
};

/** One parallel region in one process. */
struct folded_team {
	uint32_t region;
	struct openmp_process *process;
	bool has_totals, is_nested, is_dynamic, has_tasks;
	uint64_t forks, time;		/**< Of the folded instances. */
	uint64_t arrivals, member_time; /**< The same, summed over their members. */
	uint64_t waits, tasks_in_waits; /**< Folded barriers and task waits, and what ran in any. */
	uint64_t barriers, barrier_time; /**< The barriers among those. */
	uint64_t histogram[HISTOGRAM_BUCKETS];
	uint64_t lock_wait, preempted, asleep, in_mpi;
	/* Of the instances that are events. */
	struct openmp_times events;
	uint64_t event_steps_imbalance, event_barrier_wait;
	uint32_t event_size;
	struct hash_map members;    /**< By location. */
	struct hash_map samples;    /**< From location and context to the time at work. */
	struct hash_map lock_waits; /**< By context. */
};

struct folded_teams {
	struct hash_map teams;	       /**< By region and process. */
	struct hash_map holders;       /**< From a waiting context to a holding one, plus one. */
	struct hash_map not_task_time; /**< By task region: what lay in its tasks but was no work of
					  theirs. */
};
