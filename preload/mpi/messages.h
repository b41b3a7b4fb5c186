/* Point-to-point calls, and the start and completion of any request. Each records a whole call. */
#pragma once

#include "preload/mpi/call.h"

int record_message(struct mpi_call *call);
int record_message_init(struct mpi_call *call);
int record_probe(struct mpi_call *call);
int record_start(struct mpi_call *call);
int record_completion(struct mpi_call *call);
int record_request_free(struct mpi_call *call);
int record_cancel(struct mpi_call *call);
