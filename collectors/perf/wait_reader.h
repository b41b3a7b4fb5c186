/* Reads from outside where a blocked thread is, and what it waits for. The thread goes on sleeping.
 */
#pragma once

#include "base/clock.h"
#include "protocol/observation.h"

/**
 * @param wait Has the thread's ids. Gets the time and the rest of an OBSERVED_WAIT but its period.
 * @return 0, EAGAIN if the thread is not blocked throughout, or another errno.
 */
int wait_read(struct observation *wait, const struct trace_clock *clock, void *stack,
	      size_t capacity);
