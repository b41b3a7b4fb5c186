/* Asks /proc who is on the CPUs that never switched, as no record tells. */
#pragma once

#include "base/procfs.h"
#include "protocol/observation.h"

/** Queues a switch from that task to itself for each of @p cpus. */
void synthesize_running_tasks(struct observations *queue, uint64_t time, const id_list *cpus);
