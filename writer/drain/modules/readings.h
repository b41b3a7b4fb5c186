/* The metrics that collectors define, and their readings. */
#pragma once

#include "writer/drain/core/state.h"

/** The spool's id for a metric that a collector has defined through its sink. */
uint32_t readings_metric(struct drain_state *state, uint32_t id);
