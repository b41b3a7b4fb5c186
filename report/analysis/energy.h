/* Energy and power, from every series that counts joules. */
#pragma once

#include "otf2/trace.h"

/** RAPL's counters move once a millisecond, so a shorter span says little about power. */
#define SHORTEST_POWER_SPAN (10 * NS_PER_MS)

struct energy_use {
	uint32_t series;
	const char *host;
	double joules, mean_watts, peak_watts;
};

struct energy_results {
	ARRAY(struct energy_use) domains; /**< The largest first. */
	/** Of the packages and their DRAM, which contain or belong to all others. NAN without. */
	double joules, mean_watts;
	ARRAY(struct energy_meter) meters; /**< Private; by series. */
};

bool is_energy_series(const struct series *series);
