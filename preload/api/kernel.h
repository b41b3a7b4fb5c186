/* Takes the kernel metrics of the calling thread. All of it keeps errno. */
#pragma once

#include "preload/state.h"
#include "protocol/kernel_metrics.h"

/* Only runs with kernel metrics hold these against seccomp filters, so sys() must not list them. */
#define KERNEL_METRIC_CALLS SYS_getrusage, SYS_getsockopt, SYS_getdents64

struct call;

/** Call it once the settings are known. */
void kernel_start(void);
/** Has the calling thread take a reading when it ends. */
void kernel_follow_thread(void);
/** Takes the last readings of all threads. */
void kernel_end_process(void);

void kernel_record_reading(void);

/** Comes before a record that enters or leaves a region. */
static inline void kernel_before_boundary(void)
{
	if (unlikely(library.settings.kernel.mask & KERNEL_RISING_MASK))
		kernel_record_reading();
}

/** Counts the bytes that a finished call has moved, if that was through a socket. */
void kernel_count_bytes(const struct call *call, uint64_t bytes);

/** @param ret By enum kernel_value; only the rates or only the rising values are set. */
bool kernel_query(bool rates, double ret[static KERNEL_VALUES]);
