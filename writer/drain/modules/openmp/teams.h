/* Parallel regions: their fork, their members and their join. */
#pragma once

#include "writer/drain/modules/openmp/constructs.h"

/** A region that was open inside a task when that was suspended. */
struct suspended_region {
	enum omp_construct construct;
	struct directive directive;
	uint32_t user_region; /**< 0 for a construct. */
	uint32_t node;
	struct entry_frame entry_frame;
};

/** An explicit task. Its team owns it. */
struct task {
	uint32_t creator, generation;
	struct directive directive;
	/* Of its own scope, when it was last suspended; the node is 0 before that. */
	uint32_t node;
	struct entry_frame entry_frame;
	int tid;
	ARRAY(struct suspended_region) regions;
};

/** Accepts NULL. */
void task_destroy(struct task *task);

/* These three take their records. */
void team_fork(struct thread *thread, const void *data);
void team_begin(struct thread *thread, const void *data);
void team_join(struct thread *thread, const void *data);

/** OTF2 has no task without a team, so outside any this begins one of just this thread. */
struct scope *team_scope_for_task(struct thread *thread, uint64_t time);
/** How a task's events name this member. See CREATOR_BY_THREAD. */
uint32_t team_creator(const struct thread *thread, const struct scope *member);

/** Spools the teams that still wait for members, in case those never come. */
void teams_define_incomplete(const struct process *process);
void teams_forget(struct process *process);
