/* One-sided communication. Each function records a whole call. */
#pragma once

#include "preload/mpi/call.h"

int record_access(struct mpi_call *call);
/** A fence, a lock, an unlock or a flush. */
int record_synchronisation(struct mpi_call *call);
