/* An event, as perf_event_open needs it. */
#pragma once

#include <linux/perf_event.h>

#include "base/procfs.h"

#define MAX_PRECISION 3
#define PMU_FOLDER "/sys/bus/event_source/devices"

/** The event as one PMU knows it. */
struct event_encoding {
	uint32_t type;
	uint64_t config, config1, config2;
	char *pmu;	   /**< Its name in sysfs; NULL where the kernel chooses. */
	id_list cpus;	   /**< Where it counts, or is to be opened; empty for everywhere. */
	bool per_cpu_only; /**< Belongs to a package or device, and cannot follow a thread. */
};

struct event {
	char *name; /**< As the user wrote it, without blanks around it. */
	/** One, or one for each kind of core or unit of the uncore. Their counts add up. */
	ARRAY(struct event_encoding) encodings;
	double scale; /**< From a count to the unit. */
	char *unit;   /**< From sysfs, or NULL. */
	/** Whether :u, :k or :h was given. If not, the caller chooses the levels. */
	bool has_levels;
	bool user, kernel, hypervisor;
	unsigned precision; /**< The number of p's. */
};

/** Accepts one that is all zeros. */
void event_deinit(struct event *event);

/** Sets the type, the configs, the precision and, if the name gave levels, what is excluded. */
void event_apply(const struct event *event, size_t encoding, struct perf_event_attr *attr);

static inline bool event_counts_time(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
						    attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

/** Whether that encoding can count on the CPU. */
static inline bool encoding_has_cpu(const struct event_encoding *encoding, int cpu)
{
	return !encoding->cpus.count || id_list_has(&encoding->cpus, cpu);
}

static inline bool event_is_clock(const struct event *event)
{
	struct perf_event_attr attr = { 0 };
	event_apply(event, 0, &attr);
	return event_counts_time(&attr);
}

static inline const char *event_unit(const struct event *event)
{
	if (event->unit)
		return event->unit;
	return event_is_clock(event) ? "ns" : "#";
}

/*
 * Tells the other runs on this node that this one needs the PMU's counters for its threads.
 *
 * The sign is a read lock on the folder of PMUs. Any number of processes of any user can
 * hold one, nothing is written, and the kernel drops it however its process ends.
 */

/** Whether it counts on hardware, of which there is only so much. */
bool event_takes_counter(const struct event *event);
/** Does nothing for an event that takes none of the processor's counters. Lasts until the exit. */
void pmu_claim_for(const struct event *event);
/** Not before the last pmu_claim_for() has returned. */
bool pmu_is_claimed_by_another(void);
