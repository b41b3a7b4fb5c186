/* The three ways to the same RAPL counters. */
#pragma once

#include "base/procfs.h"

enum energy_domain {
	DOMAIN_PACKAGE,
	DOMAIN_CORES,
	DOMAIN_DRAM,
	DOMAIN_GPU,
	DOMAIN_PLATFORM,
	DOMAIN_ONE_CORE,
	DOMAIN_COUNT,
};

struct energy_counter {
	enum energy_domain domain;
	int number;	/**< Of its package; for one core, of a CPU; 0 for the platform. */
	double joules;	/**< For each count. */
	uint64_t range; /**< It wraps to 0 here. 0 for all 64 bits. */
	char *path;	/**< For powercap. */
	int fd;		/**< For the others; or -1. */
	uint32_t address;

	/* For energy.c. */
	uint64_t last, total;
	size_t series;
};

typedef ARRAY(struct energy_counter) energy_counters;

struct energy_interface {
	const char *name;
	/**
	 * Appends the machine's counters; none if it lacks this interface.
	 *
	 * @return NULL, or why this user cannot use it and the remedy. The caller frees that.
	 */
	char *(*find)(energy_counters *counters);
	/** @return false with errno set. */
	bool (*read)(const struct energy_counter *counter, uint64_t *ret);
};

extern const struct energy_interface powercap_interface, power_pmu_interface, msr_interface;

/** For energy_counter.number. */
static inline int counter_number(enum energy_domain domain, int cpu)
{
	if (domain == DOMAIN_PLATFORM)
		return 0;
	return domain == DOMAIN_ONE_CORE ? cpu : cpu_package(cpu);
}

struct processor {
	bool is_intel, is_amd;
	long family, model;
};

struct processor identify_processor(void);
/** AMD's dies share their package's counters, which some kernels before 6.12 list for each die. */
bool repeats_counter(const energy_counters *counters, enum energy_domain domain, int number);
/** For a read that should have given 8 bytes. Sets errno if it gave fewer. */
bool is_whole_count(ssize_t size);
