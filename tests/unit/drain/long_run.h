/*
 * A long run of an OpenMP program with 60,000 regions a second, as made-up records on a made-up
 * clock. Its threads send as many events as the budgets let them.
 */
#pragma once

#include "tests/unit/drain/rig.h"

struct long_run {
	struct rig rig;
	bool can_slow_sampling; /**< As with threads' own perf events. */
	unsigned weight_bits;
	uint64_t time, next_checkpoint, next_outlier, last_window;
	uint64_t samples, regions, folded_regions; /**< Of each thread. */
};

void long_run_start(struct long_run *run, uint32_t threads, bool can_slow_sampling);
/** Goes on until the run has lasted so long. */
void long_run_until(struct long_run *run, uint64_t seconds);
void long_run_finish(struct long_run *run);
