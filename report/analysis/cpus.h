/* What a trace of system mode tells of its CPUs. */
#pragma once

#include "otf2/trace.h"

struct cpu_use {
	const char *host;
	int number;
	uint64_t time, busy, idle; /**< Under --cgroup, other tasks and idling are neither. */
	uint64_t turns, samples;
};

/** A process on any of the CPUs, for as long as it had one name. */
struct process_use {
	const char *name;
	uint64_t time, turns, samples;
};

struct cpu_results {
	ARRAY(struct cpu_use) cpus; /**< In the trace's order. */
	ARRAY(struct process_use) processes;
};
