/* System mode: writes who runs on each CPU, and the CPU's samples and counters. */
#pragma once

#include "protocol/collected.h"
#include "writer/drain/core/state.h"

bool cpus_are_recorded(const struct drain_state *state);

/*
 * For a thread that has no location of its own. A call is left when its thread leaves the CPU, and
 * entered again where it resumes.
 */
void cpus_enter_syscall(struct drain_state *state, const struct syscall_event *event,
			uint32_t region);
void cpus_leave_syscall(struct drain_state *state, const struct syscall_event *event);
