/* Turns the OpenMP records of every runtime into teams, regions, tasks and locks. */
#pragma once

#include "writer/drain/model.h"

/** @param record As long as its header says. @return false if it makes no sense. */
bool openmp_take_record(struct thread *thread, const struct record *record);

/**
 * Within a parallel region, the open regions already hold the path to it. This finds the part of a
 * stack that is left: what lies inside the body of the region or task.
 *
 * @param frames Innermost first.
 * @param count Lowered to the frames to keep.
 * @return Whether those continue the open regions without a gap, even if the stack was cut.
 */
bool openmp_trim_stack(const struct thread *thread, const struct frame *frames, size_t *count);
/** The same for the path to a call that the thread makes. */
void openmp_trim_path(const struct thread *thread, struct frame_range *range);

void openmp_forget_thread(struct thread *thread);
void openmp_forget_process(struct process *process);
