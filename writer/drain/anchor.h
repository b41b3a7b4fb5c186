/*
 * An open region holds the call path that led to it. Its anchor marks where that path ends on the
 * stack, so that what happens inside the region continues the path and does not repeat it.
 */
#pragma once

#include "writer/unwind/unwind.h"

struct thread;

/** A frame that is waiting for a call to return. All zeros matches no frame. */
struct frame_mark {
	const struct module *module;
	uint64_t offset;
	uint64_t return_slot; /**< 0 where it is not known. */
};

struct anchor {
	struct frame_mark call;	  /**< The frame that opened the region, while in that call. */
	struct frame_mark caller; /**< Its caller, for a region that goes on after the call. */
};

/* Frames are innermost first. */

/** For a region that the innermost of these frames opens. */
struct anchor anchor_at(const struct frame *frames, size_t count);
/** Whether the function that opened the region has returned. */
bool anchor_is_left(const struct anchor *anchor, const struct frame *frames, size_t count);
/** That of the innermost scope that has one. */
struct anchor anchor_innermost(const struct thread *thread);

/**
 * Lowers @p count to the frames that the thread's open regions do not hold already.
 *
 * @return Whether those continue the regions without a gap, even if the stack was cut.
 */
bool stack_trim(const struct thread *thread, const struct frame *frames, size_t *count);
