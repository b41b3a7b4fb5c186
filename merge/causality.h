/* Corrects clocks so that no message arrives, and no collective operation ends, before its cause.
 */
#pragma once

#include "merge/merge.h"

/** An MPI event. All sources of a group have to precede all its sinks. */
struct mpi_point {
	uint64_t time;	/**< On the wall clock. */
	uint32_t group; /**< NONE if it constrains nothing. */
	uint32_t location : 28;
	bool is_sink : 1;
	bool is_end : 1; /**< A send, a receive, or the end of a collective operation. */
	bool is_unpaired : 1;
};

/** Those of one input, in the order of time. */
typedef ARRAY(struct mpi_point) mpi_points;

/**
 * Sets each input's correction.
 *
 * @param points By input.
 */
void correct_clocks(struct merge *merge, const mpi_points *points, size_t group_count);
