/* Writes the readings of counters, and supplies the counts that an ordinary user is denied. */
#pragma once

#include "writer/drain/core/state.h"

/** Writes an OBSERVED_COUNTERS as it is. */
void counters_write(struct drain_state *state, struct spool_stream *stream,
		    const struct observation *seen);
