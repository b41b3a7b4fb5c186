/* System mode: writes who runs on each CPU, and its samples and counters. */
#pragma once

#include "base/hash_map.h"
#include "protocol/observation.h"

struct model;

struct cpus_model {
	bool is_on;
	ARRAY(struct cpu_timeline) cpus; /**< By number. */
	struct hash_map residents;	 /**< By tid; see residents.h. */
	uint32_t idle_node, ended_node;
};

/** For all that comes from CPU_WIDE_EVENT_SET. */
void cpus_observe(struct model *model, const struct observation *seen);
/** Call it when the model is no longer muted. */
void cpus_reveal(struct model *model, uint64_t time);
/** Forgets the tasks that have ended. */
void cpus_checkpoint(struct model *model, uint64_t time);
void cpus_finish(struct model *model, uint64_t time);

/*
 * A call is left when its thread leaves the CPU, and entered again where it resumes. These do
 * nothing outside system mode, or for a thread that has a location of its own.
 */
void cpus_enter_syscall(struct model *model, int cpu, int pid, int tid, uint64_t time,
			uint32_t region);
void cpus_leave_syscall(struct model *model, int cpu, int pid, int tid, uint64_t time, int error);
