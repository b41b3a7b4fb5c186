/* Gives each CPU the run's counters, and queues their readings. */
#pragma once

#include "collectors/collector.h"
#include "collectors/counters/plan.h"

struct cpu_group {
	int cpu;
	uint32_t index; /**< In the plan. */
	uint64_t next_poll;
	struct open_group open;
};

/** Start with only the first three. */
struct cpu_counters {
	const struct counter_plan *plan;
	const struct collector_context *context;
	struct observations *queue;
	ARRAY(struct cpu_group) groups;
	bool have_started;
	struct counter_losses losses;
};

void cpu_counters_deinit(struct cpu_counters *counters);
/** @param cgroup_fd -1 for all tasks. @return 0 or an errno, ENOBUFS for locked memory. */
int cpu_counters_add(struct cpu_counters *counters, int cpu, int cgroup_fd);
/** Starts them once the window has begun, and takes the readings that are due. */
void cpu_counters_update(struct cpu_counters *counters, bool is_last);
