/*
 * Sees to it that every task of the run has perf events and counters, whether or not the library is
 * in it. It runs even without perf, as it also keeps the table of the run's tasks.
 */
#pragma once

#include "collectors/collector.h"

extern const struct collector perf_collector;

/** From collection_state(). Any thread may use it. */
struct perf_state;

/** Whether the process has been seen to belong to the run. */
bool perf_knows_process(struct perf_state *perf, int pid);
/** How many processes of the run have not ended, leaving out @p except_pid. */
size_t perf_count_running(struct perf_state *perf, int except_pid);
