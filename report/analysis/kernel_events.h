/* The results for system calls and block devices. */
#pragma once

#include "base/memory.h"

/** Times are sums over threads. */
struct syscall_use {
	const char *name;
	uint64_t calls, failures, time, longest;
};

/** Of requests that began and completed within the window. */
struct device_use {
	const char *path;
	uint64_t reads, writes, flushes, failures, bytes_read, bytes_written;
	uint64_t cancelled;	       /**< Merged into another, or with an unknown end. */
	uint64_t latency, max_latency; /**< From the queue to completion; the first is a sum. */
	uint64_t busy_time;	       /**< With any request pending. */
};

static inline uint64_t device_requests(const struct device_use *device)
{
	return device->reads + device->writes + device->flushes;
}

static inline uint64_t device_mean_latency(const struct device_use *device)
{
	return device->latency / max_u64(device_requests(device), 1);
}

/** Bytes in a second of its busy time. */
static inline uint64_t device_bandwidth(const struct device_use *device)
{
	return (uint64_t)((double)(device->bytes_read + device->bytes_written) * NS_PER_S /
			  (double)max_u64(device->busy_time, 1));
}
