/* Where each MPI rank's time went. */
#pragma once

#include "base/memory.h"

struct rank_use {
	int rank;
	const char *host;
	uint64_t time;		/**< From its first thread's begin to its last one's end. */
	uint64_t work;		/**< CPU time of all threads, outside MPI and OpenMP's waits. */
	uint64_t communication; /**< Running or blocked in MPI, summed over threads. */
	uint64_t blocked;	/**< Of the threads that call MPI, outside it and OpenMP's waits. */
	uint64_t preempted;
	uint64_t load; /**< Work and blocked time of the thread that has most. */
	uint32_t threads;
};

struct rank_results {
	ARRAY(struct rank_use) ranks; /**< In their order. Empty without samples. */
	uint64_t mpi_time;	      /**< CPU time inside MPI, of ranks and other processes. */
};
