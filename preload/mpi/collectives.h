/* Collective operations, and the calls that make and free communicators. Each records a call. */
#pragma once

#include "preload/mpi/communicators.h"

int record_collective(struct mpi_call *call);
int record_collective_init(struct mpi_call *call);
int record_neighbor_collective(struct mpi_call *call);
/** Also of a window. */
int record_creation(struct mpi_call *call);
int record_free(struct mpi_call *call);
