/* Takes the kernel metrics of the calling thread. All of it keeps errno. */
#pragma once

#include "preload/runtime/scopes.h"
#include "preload/runtime/state.h"
#include "protocol/kernel_metrics.h"

/* Only runs with kernel metrics check these against seccomp filters, so sys() must not list them.
 */
#define KERNEL_METRIC_CALLS SYS_getrusage, SYS_getsockopt, SYS_getdents64

/** Call it once the settings are known. */
void kernel_metrics_start(void);
/** Has the calling thread take a reading when it ends. */
void kernel_metrics_follow_thread(void);
/** Takes the last readings of all threads. */
void kernel_metrics_end_process(void);

void kernel_metrics_record(void);

/** Comes before a record that enters or leaves a region. */
static inline void kernel_metrics_at_boundary(void)
{
	if (likely(!(library.settings.kernel.mask & KERNEL_RISING_MASK)))
		return;
	/* A reading would keep the regions around it from being folded. */
	if (scope_admits_point(RECORD_KERNEL))
		kernel_metrics_record();
}

/** Counts the bytes if @p fd is a socket. @param flags SOCKET_RECEIVED or 0. */
void kernel_metrics_count_bytes(int fd, uint32_t flags, uint64_t bytes);

/** @param ret By enum kernel_value; only the rates or only the rising values are set. */
bool kernel_metrics_query(bool rates, double ret[static KERNEL_VALUES]);
