/* Stops each process's clock while it is paused, so that no analysis takes that time for work. */
#pragma once

#include "report/analysis/core/run.h"

/** Leaves run->pauses NULL for a trace without any. */
void pauses_init(struct run *run);
/** Sets run->paused. */
void pauses_finish(struct run *run);
/** Call it once for each event, in order. Such times can be compared only within a process. */
uint64_t time_without_pauses(struct run *run, const struct event *event);
/** How long a process has been paused. @param now No earlier than its last event. */
uint64_t paused_until(const struct run *run, uint32_t process, uint64_t now);
