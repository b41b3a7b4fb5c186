/* Corrects clocks so that no message arrives, and no collective operation ends, before its cause.
 */
#pragma once

#include "base/id_map.h"
#include "base/sync_points.h"

/** An MPI event. All sources of a group have to precede all its sinks. */
struct mpi_point {
	uint64_t time;
	uint32_t group; /**< NONE if it constrains nothing. */
	uint32_t location : 28;
	bool is_sink : 1;
	bool is_end : 1; /**< A send, a receive, or the end of a collective operation. */
	bool is_unpaired : 1;
};

/** One process's or one trace's. */
struct event_clock {
	ARRAY(struct mpi_point) points; /**< In the order of time. */
	uint32_t host; /**< Clocks with the same number have the same offset. They count from 0. */
	sync_points correction;
	uint64_t shift; /**< At its end. */
};

/** Sets the last two members of each. */
void correct_clocks(struct event_clock *clocks, size_t count, size_t group_count);
