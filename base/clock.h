/* The run's one clock: the kernel's own, which perf uses, whatever our time namespace adds. */
#pragma once

#include "base/syscall.h"

struct trace_clock {
	clockid_t id;
	int64_t offset;
};

static inline uint64_t clock_read(clockid_t id)
{
	struct timespec time;
	clock_gettime(id, &time);
	return timespec_to_ns(time);
}

static inline uint64_t trace_time(const struct trace_clock *clock)
{
	return clock_read(clock->id) - (uint64_t)clock->offset;
}
