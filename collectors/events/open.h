/* perf_event_open, and what its failures mean to the user. */
#pragma once

#include <linux/perf_event.h>

#include "base/syscall.h"

/* Linux 6.0, which is newer than some of the headers that this is built with. */
#define FORMAT_LOST (1U << 4)

/** @param target A thread; with PERF_FLAG_PID_CGROUP, a cgroup. @return A descriptor, or -errno. */
int perf_open_with(const struct perf_event_attr *attr, int target, int cpu, int group_fd,
		   unsigned long flags);
int perf_open(const struct perf_event_attr *attr, int tid, int cpu);
/** @param cgroup_fd -1 for all tasks. */
int perf_open_on_cpu(const struct perf_event_attr *attr, int cgroup_fd, int cpu);

/** Tries whether the event can be opened. @return 0 or an errno. */
int perf_probe(struct perf_event_attr attr, int tid, int cpu);
/** An event that counts nothing, which any user may open on their own threads. */
struct perf_event_attr perf_dummy_event(void);
/** The same records without samples, for a kind of core that lacks the sampled event. */
struct perf_event_attr perf_without_samples(struct perf_event_attr attr);
/** kernel.perf_event_paranoid */
long long perf_paranoid_level(void);
/** The cause and the remedy for a failure of perf_open(). The caller frees it. */
char *perf_explain(int error, bool needs_kernel);

static inline bool is_denial(int error)
{
	return error == EACCES || error == EPERM;
}

#define PERF_CLOCK_REFUSAL                                                                         \
	"the kernel gives hardware events no other clock than -k monotonic-raw or -k monotonic; "  \
	"choose one of those"

/** Hardware events interrupt with an NMI, in which the kernel can read only these clocks. */
static inline bool perf_clock_suits_hardware(clockid_t clock)
{
	return clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_RAW;
}

/* Finds a control group for perf. Not for the preloaded library. */

/**
 * Opens the group's folder, to be perf_event_open's pid with PERF_FLAG_PID_CGROUP.
 *
 * @param name As in /proc/PID/cgroup, or the folder's whole path, or a last part that only one
 *             group has.
 * @return A descriptor, or -1 after printing an error.
 */
int cgroup_open(const char *name);
