#pragma once

#include "report/analysis/core/run.h"

/**
 * By context: the part of the run's time that its samples stand for. Threads that work at the same
 * moment share it. Empty without samples of a clock and scheduling.
 */
const context_amounts *wall_times_of(const struct run *run);
/** Among how many threads the present moment is shared in that way; at least one. */
uint32_t working_threads(const struct run *run);
/** The time in which no thread was busy. */
uint64_t all_blocked_time(const struct run *run);
