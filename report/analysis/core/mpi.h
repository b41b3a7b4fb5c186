/* Recognises MPI's calls and its code. */
#pragma once

#include "otf2/trace.h"

/** A call that a tracer has recorded. */
bool is_mpi_call(const struct region *region);
/** A stack frame inside MPI: below such a call, in one that is not recorded, or in MPI's threads.
 */
bool is_mpi_code(const struct region *region);
