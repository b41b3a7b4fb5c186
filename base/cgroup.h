/* Finds a control group for perf. Not for the preloaded library. */
#pragma once

/**
 * Opens the group's folder, to be perf_event_open's pid with PERF_FLAG_PID_CGROUP.
 *
 * @param name As in /proc/PID/cgroup, or the folder's whole path, or a last part that only one
 *             group has.
 * @return A descriptor, or -1 after printing an error.
 */
int cgroup_open(const char *name);
