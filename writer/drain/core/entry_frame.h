/*
 * An open region holds the call path that led to it. Its entry frame marks where that path ends on
 * the stack, so that what happens inside the region continues the path and does not repeat it.
 */
#pragma once

#include "writer/drain/core/state.h"

/* Frames are innermost first. */

/** For a region that the innermost of these frames opens. */
struct entry_frame entry_frame_at(const struct frame *frames, size_t count);
/** That of the innermost scope that has one. */
struct entry_frame entry_frame_innermost(const struct thread *thread);

/**
 * Lowers @p count to the frames that the thread's open regions do not hold already.
 *
 * @return Whether those continue the regions without a gap, even if the stack was cut.
 */
bool stack_trim(const struct thread *thread, const struct frame *frames, size_t *count);
/** gcc's code gives `single nowait` no end. This ends such a scope if a stack shows it is over. */
void scope_end_if_returned(struct thread *thread, const struct frame *frames, size_t count,
			   uint64_t time);

/** Whether the thread is in the body of a parallel region or a task. */
bool thread_runs_body(const struct thread *thread);
/** Lowers @p count to where an OpenMP runtime last called the program. @return Whether it did. */
bool stack_keep_body(const struct frame *frames, size_t *count);
