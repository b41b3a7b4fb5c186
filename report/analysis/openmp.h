/* What following the teams (openmp_events.c) leaves for judging them (openmp_results.c). */
#pragma once

#include "report/analysis/topic.h"

enum {
	HOLDER_SLOTS = 4096
};

/** A parallel or a task region. Times named "mean" are means over the team. */
struct construct {
	uint32_t context; /**< One of its contexts, plus one; 0 if it never ran. */
	struct parallel_region sums;
	uint64_t mean_work, mean_idle;
	uint64_t steps;		 /**< Stretches of work that end at a barrier. */
	uint64_t step_imbalance; /**< Over all steps, the most work above the mean. */
	uint64_t serial_before;

	uint64_t tasks, task_time;
	uint32_t parallel; /**< For a task: the region that it last ran in, plus one. */
	bool has_fine_tasks;
};

struct openmp_process {
	uint32_t members, most_members, instances;
	uint64_t begin, end;
	uint64_t serial_since, serial_time, serial_preempted, serial_mpi;
	uint64_t inside; /**< Thread time in parallel regions. */
	bool has_begun, has_forked;
};

/** An open region. */
struct frame {
	uint32_t context;
	uint32_t task; /**< The innermost task's region, or NONE. */
	uint8_t wait;  /**< REGION_CODE while it works, or else the kind of its wait. */
};

/** One execution of a parallel region. */
struct instance {
	uint64_t number, start;
	uint32_t team, context, size;
	uint32_t joined, present, working, in_barrier;
	bool is_nested;
	uint64_t serial_before;
	uint64_t work, most_work, preempted_of_busiest, most_preempted_at_work;
	uint64_t barrier_wait, lock_wait;
	struct {
		uint64_t count, imbalance, work, most_work;
		uint32_t arrived;
	} step;
	/** The barrier time that a member working all along would be to blame for. */
	double blame;
	uint64_t blamed_until;
};

struct membership {
	struct instance *instance;
	size_t frames_outside;
	uint64_t work, step_work, preempted, preempted_at_work;
	double blame_seen, blame_owed;
	uint32_t sample; /**< Its last one at work here, or NONE. */
};

struct openmp_thread {
	ARRAY(struct frame) frames;
	ARRAY(struct membership) memberships;
	struct openmp_process *process;
	uint64_t since, preempted_then; /**< Up to when its time is accounted for. */
	uint64_t fork_time, last_instance, lock_wait_began, preempted_at_join;
	uint32_t last_task;
	uint64_t serial_mpi; /**< Its CPU time in MPI outside parallel regions. */
	uint8_t wait;
	bool is_forking, has_forked, is_worker;
};

struct lock_holder {
	const struct openmp_process *process;
	uint32_t lock, context;
};

struct openmp {
	struct openmp_thread *threads;	  /**< By location. */
	struct openmp_process *processes; /**< By process. */
	struct construct *constructs;	  /**< By region. */
	struct instance **newest;	  /**< By team; NULL if that has ended. */
	uint64_t instance_count;
	uint64_t nested_time;	     /**< Counted as work by an outer region too. */
	struct table serial_samples; /**< From location and context to time. */
	tally barrier_blame, lock_blame, lock_cost;
	struct lock_holder holders[HOLDER_SLOTS];
};

/* openmp_instances.c */

/** @param event The first member's TEAM_BEGIN. */
struct instance *instance_begin(struct analysis *analysis, const struct event *event);
void instance_end_step(struct instance *instance);
/** Frees it. */
void instance_end(struct analysis *analysis, struct openmp_process *process,
		  struct instance *instance, uint64_t now);

/* openmp_results.c */

void openmp_finish(struct analysis *analysis);
