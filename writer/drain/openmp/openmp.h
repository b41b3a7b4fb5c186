/* Turns the OpenMP records of every runtime into teams, regions, tasks and locks. */
#pragma once

#include "writer/drain/model.h"

/** @param record As long as its header says. @return false if it makes no sense. */
bool openmp_take_record(struct thread *thread, const struct record *record);

/** Whether the runtime calls a function of the program for it. */
static inline bool openmp_scope_has_body(const struct scope *scope)
{
	return scope->type == SCOPE_CONSTRUCT &&
	       (scope->key == OMP_PARALLEL || scope->key == OMP_TASK);
}

/** Whether the thread is in any such scope. */
bool openmp_runs_body(const struct thread *thread);

/* Frames are innermost first. These two lower the count, and say whether they did. */

/** Cuts where a runtime last called the program. */
bool openmp_keep_body(const struct frame *frames, size_t *count);
/** For a thread in the runtime itself: cuts the frames that led to it. */
bool openmp_keep_runtime(const struct frame *frames, size_t *count);

/** gcc's code gives `single nowait` no end. This ends it if a stack shows that it is over. */
void openmp_end_left_single(struct thread *thread, const struct frame *frames, size_t count,
			    uint64_t time);

/** Spools the teams that still wait for members, in case those never come. */
void openmp_define_teams(struct model *model, const struct process *process);
/** Counts what has been lost since the last call. */
void openmp_report_losses(struct model *model);

void openmp_forget_thread(struct thread *thread);
void openmp_forget_process(struct model *model, struct process *process);
