/* Makes up, from /proc, for the records that a task made before it had perf events. */
#pragma once

#include "base/procfs.h"
#include "protocol/observation.h"

/** @param after_exec Whether this is known to be a new program, which no record will tell. */
void synthesize_task(struct observations *queue, uint64_t time, int pid, int tid, bool after_exec);
void synthesize_name(struct observations *queue, uint64_t time, int pid, int tid);
/** @return false if the thread shows none, as when it has ended. */
bool synthesize_mappings(struct observations *queue, uint64_t time, int pid, int tid);

/* Asks /proc who is on the CPUs that never switched, as no record tells. */

/** Queues a switch from that task to itself for each of @p cpus. */
void synthesize_running_tasks(struct observations *queue, uint64_t time, const id_list *cpus);
