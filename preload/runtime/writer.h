/* Whether the writer lives, and waiting for it only as long as it makes progress. */
#pragma once

#include "preload/runtime/state.h"

/** A wait is made of slices. They are counted, not timed, as the whole job may be suspended. */
#define WAIT_SLICE_NS (50 * NS_PER_MS)
#define TIMEOUT_SLICES (2 * NS_PER_S / WAIT_SLICE_NS)

/** Zeroed at the start of a wait. */
struct writer_timeout {
	uint32_t progress;
	uint32_t idle_slices; /**< The caller counts each slice that has run to its end. */
};

bool writer_keep_waiting(struct writer_timeout *timeout);

/** Ends all recording in this process if the writer has stopped it or died. */
bool writer_is_recording(void);
