/* What a region means to the analyses. */
#pragma once

#include "otf2/trace.h"

enum region_kind {
	REGION_CODE,
	REGION_THREAD_ROOT,
	REGION_BLOCKED,
	REGION_PREEMPTED,
	REGION_IO_CALL,
	REGION_PARALLEL,
	REGION_BARRIER,
	REGION_TASK_WAIT,
	REGION_LOCK_WAIT,
	REGION_LOCK_BODY,
	REGION_TASK,
	REGION_USER,
	REGION_PAUSED,
	REGION_SYSCALL,
	REGION_MPI_CALL,
	REGION_MPI_CODE,
	REGION_DEVICE_CALL,
	REGION_KERNEL,
	REGION_TRANSFER,
	REGION_TRACER, /**< Our own library, or its wait for the writer. */
	REGION_DYNAMIC_LOOP,
	REGION_NOT_RECORDED,
	REGION_FOLDED, /**< A stretch of a device's folded activities. */
};

enum region_kind classify_region(const struct region *region);

static inline bool is_off_cpu(enum region_kind kind)
{
	return kind == REGION_BLOCKED || kind == REGION_PREEMPTED;
}

/** A thread in such a call waits for something else than a CPU, even if it spins. */
static inline bool waits_for_device(enum region_kind kind)
{
	return kind == REGION_IO_CALL || kind == REGION_DEVICE_CALL || kind == REGION_MPI_CALL;
}
