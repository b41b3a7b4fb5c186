/* Recognises MPI's code and files. */
#pragma once

#include "otf2/trace.h"

bool is_mpi_code(const struct region *region);
/** Whether a function of MPI is one that programs call, as opposed to its own threads' code. */
bool is_mpi_interface(const struct region *region);
/** One of its shared segments, session files or settings. */
bool is_mpi_file(const char *path);
