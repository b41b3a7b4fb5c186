/*
 * Tells the other runs on this node that this one needs the PMU's counters for its threads.
 *
 * The sign is a read lock on the folder of PMUs. Any number of processes of any user can
 * hold one, nothing is written, and the kernel drops it however its process ends.
 */
#pragma once

#include "collectors/events/event.h"

/** Whether it counts on hardware, of which there is only so much. */
bool event_takes_counter(const struct event *event);
/** Does nothing for an event that takes none of the processor's counters. Lasts until the exit. */
void pmu_claim_for(const struct event *event);
/** Not before the last pmu_claim_for() has returned. */
bool pmu_is_claimed_by_another(void);
