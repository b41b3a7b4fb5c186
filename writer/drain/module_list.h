/*
 * The drain's modules, one for each kind of event. X(NAME) stands for NAME_drain_module, which
 * modules/ defines. They see each observation in this order.
 */
#pragma once

// clang-format off
#define DRAIN_MODULES(X) \
	/* These four look at a thread before lifecycle changes or ends it. */ \
	X(mpi) \
	X(sites) \
	X(counters) \
	X(affinity) \
	X(lifecycle) \
	X(unrecorded) \
	X(messages) \
	X(rings) \
	X(samples) \
	X(waits) \
	X(page_faults) \
	X(system_mode) \
	X(syscalls) \
	X(io) \
	X(openmp) \
	X(accelerators) \
	X(device_tasks) \
	X(user_api) \
	X(control) \
	X(kernel_metrics) \
	X(readings) \
	X(block_io)
// clang-format on
