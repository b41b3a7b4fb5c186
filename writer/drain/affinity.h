/* How many CPUs a process may use, which tells too many threads from a busy node. */
#pragma once

#include "writer/drain/model.h"

/** Reads the thread's affinity whenever its preempted time has doubled. */
void affinity_add_preemption(struct thread *thread, uint64_t duration);
