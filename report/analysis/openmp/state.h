/* What following the teams (teams.c) leaves for judging them (findings.c). */
#pragma once

#include "report/analysis/openmp/openmp.h"

#define HOLDER_SLOTS 4096

/** A parallel or a task region. Times named "mean" are means over the team. */
struct construct {
	uint32_t context; /**< One of its contexts, plus one; 0 if it never ran. */
	struct parallel_region sums;
	uint64_t mean_work, mean_idle;
	uint64_t steps;		    /**< Stretches of work that end at a barrier. */
	uint64_t step_imbalance;    /**< Over all steps, the most work above the mean. */
	uint64_t dynamic_imbalance; /**< The part of that in steps that share their work
				       dynamically. */
	uint64_t serial_before;

	uint64_t tasks, task_time;
	uint32_t parallel; /**< For a task: the region that it last ran in, plus one. */
	bool has_fine_tasks;
};

struct openmp_process {
	uint32_t members, most_members, instances;
	uint64_t begin, end;
	uint64_t serial_since, serial_time, serial_preempted, unjudged;
	uint64_t inside; /**< Thread time in parallel regions. */
	/** The time of its folded instances, and how long their forking threads were preempted in
	 * them. */
	uint64_t folded_time, folded_preempted;
	uint64_t idle_preempted; /**< Of its workers between two instances. */
	/** A clock that runs while one of its threads waits for a CPU. See stall_clock(). */
	uint64_t stalled, stalled_since;
	int preempted_threads;
	uint64_t last_release; /**< When threads that wait in the runtime could last go on. */
	uint64_t lock_clock;   /**< For how long its threads have held locks and worked. */
	bool has_begun, has_forked;
};

static inline uint64_t stall_clock(const struct openmp_process *process, uint64_t now)
{
	return process->stalled + (process->preempted_threads ? now - process->stalled_since : 0);
}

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
	bool is_dynamic; /**< A thread that has more of a CPU takes more of the work. */
	struct openmp_process *process;
	uint64_t serial_before, stalled_then;
	uint64_t work, most_work, preempted_of_busiest, most_preempted_at_work;
	uint64_t barrier_wait, lock_wait;
	uint64_t in_mpi, most_in_mpi; /**< Of all members, and of one. */
	struct {
		uint64_t count, imbalance, work, most_work, in_mpi;
		uint64_t dynamic_imbalance, stalled_then;
		uint32_t arrived;
		uint32_t still_leaving; /**< Members in the barrier of a step that has been ended
					   early. */
		bool is_dynamic;
	} step;
	/** The barrier time that a member working all along would be to blame for. */
	double blame;
	uint64_t blamed_until;
};

struct membership {
	struct instance *instance;
	size_t frames_outside;
	uint64_t work, step_work, preempted, preempted_at_work, in_mpi;
	double blame_seen, blame_owed;
	uint32_t sample; /**< Its last one at work here, or NONE. */
};

/** Here and in a team, time counts as preempted also while lo2s holds a thread up. */
struct openmp_thread {
	ARRAY(struct frame) frames;
	ARRAY(struct membership) memberships;
	struct openmp_process *process;
	uint64_t since, preempted_then; /**< Up to when its time is accounted for. */
	uint64_t fork_time, last_instance, preempted_at_join;
	uint64_t stalled_at_fork, blocked_since, lock_wait_began, lock_clock_then;
	uint64_t stalled_at_lock, preempted_since;
	uint64_t in_lock_call; /**< Work or waiting, which shows when it gets the lock. */
	uint32_t last_task;
	uint64_t unjudged; /**< Its time in MPI outside parallel regions, and in lost ones. */
	uint8_t wait;
	bool is_forking, has_forked;
};

/** The last thread to have taken a lock. */
struct lock_holder {
	struct openmp_process *process;
	uint32_t lock, context, location;
	bool is_held, is_shared;
	uint64_t acquired, released, hindered_then;
};

struct state {
	struct run *run;
	struct openmp_results results;
	struct openmp_thread *threads;	  /**< By location. */
	struct openmp_process *processes; /**< By process. */
	struct construct *constructs;	  /**< By region. */
	struct instance **newest;	  /**< By team; NULL if that has ended. */
	uint64_t instance_count;
	uint64_t stalled;		/**< What waits for a CPU have delayed all teams by. */
	uint64_t wake_delay;		/**< The waits for a CPU of threads that were woken. */
	uint64_t nested_time;		/**< Counted as work by an outer region too. */
	struct hash_map serial_samples; /**< From location and context to time. */
	context_amounts barrier_blame, lock_blame, lock_cost;
	struct lock_holder holders[HOLDER_SLOTS];
	struct folded_teams *folded; /**< NULL unless the trace has totals. */
};

/* instances.c */

/** @param event The first member's TEAM_BEGIN. */
struct instance *instance_begin(struct state *openmp, const struct event *event);
void instance_end_step(struct instance *instance, uint64_t now);
/** Frees it. */
void instance_end(struct state *openmp, struct instance *instance, uint64_t now);

/* locks.c */

struct lock_wait {
	uint64_t time;
	bool was_held;	 /**< By another thread, at some moment of the call. */
	bool is_private; /**< The thread has had it before, and no other thread has. */
	uint32_t holder; /**< The context in which the last holder took the lock. */
};

void lock_begin_wait(struct openmp_thread *thread, uint64_t now);
/** @param context Where the thread takes the lock. */
struct lock_wait lock_acquire(struct state *openmp, const struct event *event, uint32_t context);
void lock_release(struct state *openmp, const struct event *event);

/* folded.c. All but the first need openmp->folded. */
struct folded_teams *folded_teams_create(void);
void folded_take_totals(struct state *openmp, const struct event *event);
void folded_take_off_cpu(struct state *openmp, const struct event *event);
/** @return Whether the sample lies in a folded instance or wait, which no event knows of. */
bool folded_take_sample(struct state *openmp, const struct event *event);
/** What the events of an instance have added to the sums, which totals inside it will correct. */
void folded_note_member(struct state *openmp, const struct instance *instance, uint32_t location,
			uint64_t work);
void folded_note_instance(struct state *openmp, const struct instance *instance,
			  struct openmp_times times);
/** Folded waits at @p context are charged to the holder that events have shown. */
void folded_note_holder(struct state *openmp, uint32_t context, uint32_t holder);
uint32_t folded_holder(const struct state *openmp, uint32_t context);
/** Adds the totals to the sums of constructs and processes. */
void folded_finish(struct state *openmp);

/* findings.c */

void openmp_finish(struct state *openmp);

/* tables.c */

void openmp_add_tables(struct state *openmp, struct run *run);
