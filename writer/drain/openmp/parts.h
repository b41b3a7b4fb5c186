/* What the files of this folder share. */
#pragma once

#include "writer/drain/openmp/openmp.h"
#include "writer/drain/tasks.h"
#include "writer/drain/timeline.h"

/** Serves, one after another, all teams that one thread forks at one depth. */
struct team {
	uint64_t id;
	struct place place;
	uint32_t base_node;   /**< The end of the fork's path. */
	struct anchor anchor; /**< On the stack of the thread that forks. */
	struct hash_map series_by_size;
	struct series *series; /**< NULL until a member has told the size. */
	uint32_t arrived;
	uint32_t defined;	  /**< How many had arrived when the members were spooled. */
	bool shares_dynamic_loop; /**< See struct fork_record. */
	bool is_hidden;		  /**< It is the runtime's own, and stays out of the trace. */
	struct hash_map tasks;	  /**< By id. */
};

/* constructs.c */
struct site site_of_code(struct thread *thread, uint64_t code, uint64_t time);
/** Where a record's code is. A place that says nothing gives way to the enclosing region's. */
struct place place_of_code(struct thread *thread, uint64_t code, uint64_t time);
uint32_t construct_node(struct model *model, uint32_t parent, enum omp_construct construct,
			struct place place);
struct scope *construct_enter(struct thread *thread, uint64_t time, enum omp_construct construct,
			      struct place place);
/** The same where its node is known. */
struct scope *construct_open(struct thread *thread, uint64_t time, enum omp_construct construct,
			     struct place place, uint32_t node);
/** For any construct but a parallel region. */
struct caller construct_caller(struct thread *thread, uint64_t path, uint64_t time);
/** The innermost that the current task has open, or NULL. */
struct scope *construct_find(struct thread *thread, enum omp_construct construct);

/* teams.c */
void team_fork(struct thread *thread, const struct fork_record *record);
void team_begin(struct thread *thread, const struct omp_record *record);
void team_join(struct thread *thread, uint64_t time);
/** The scope of the thread's innermost team, whose key is its rank; NULL outside any. */
struct scope *team_scope(const struct thread *thread);
/** OTF2 has no task without a team, so outside any this begins one of just this thread. */
struct scope *team_scope_for_task(struct thread *thread, uint64_t time);
/** How a task's events name this member. See CREATOR_BY_THREAD. */
uint32_t team_creator(const struct thread *thread, const struct scope *member);

/* explicit_tasks.c */
void task_create(struct thread *thread, const struct omp_record *record);
void task_switch(struct thread *thread, const struct omp_record *record);
void tasks_forget(struct team *team);

/* locks.c */
void lock_acquired(struct thread *thread, const struct omp_record *record);
void lock_released(struct thread *thread, const struct omp_record *record);
