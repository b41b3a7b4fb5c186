#pragma once

#include "report/analysis/core/run.h"

/** The CPU time inside MPI, of ranks and other processes. */
uint64_t mpi_time_of(const struct run *run);
