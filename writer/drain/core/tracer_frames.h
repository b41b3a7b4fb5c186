/* Keeps the frames of our own libraries out of call stacks. */
#pragma once

#include "writer/drain/core/code_owner.h"

/** The offsets of OWN_CALLS_SECTION in the library that was last met. */
struct own_calls {
	const struct dso *dso;
	uint64_t start, size;
};

/**
 * Removes our frames, and those of the functions that we call for ourselves.
 *
 * @param frames Innermost first.
 * @return Whether the innermost was removed: the thread is working for the tracer.
 */
bool tracer_frames_remove(struct own_calls *own_calls, struct frame *frames, size_t *count);
