/* What the MPI analysis offers to the others. */
#pragma once

#include "report/analysis/core/run.h"

/** A process's time in MPI is that in its calls, apart from those of the start-up. */
struct mpi_process_times {
	uint64_t startup; /**< In MPI_Init and MPI_Finalize. */
	uint64_t in_mpi;  /**< While any of its threads was. */
	uint64_t waiting; /**< The part of that before another rank had come. */
	uint64_t between; /**< From the end of MPI_Init to the begin of MPI_Finalize. */
	bool has_calls;
};

struct mpi_pair {
	int from, to;
	uint64_t messages, bytes;
};

typedef ARRAY(struct mpi_pair) mpi_pairs;

struct mpi_results {
	struct mpi_process_times *processes; /**< By process; NULL without recorded calls. */
	bool knows_waits;		     /**< The other ranks' events have been read. */
	mpi_pairs pairs;		     /**< The most bytes first. */
};

const struct mpi_results *mpi_of(const struct run *run);
