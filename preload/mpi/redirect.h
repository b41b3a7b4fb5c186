/*
 * Leads the calls of an MPI library to the wrappers. They are not exported, as a program without
 * MPI would find them. Instead, the library's own symbols are changed to point at them.
 */
#pragma once

/** Call it from a constructor, after libraries have been loaded. */
void mpi_redirect_new_library(void);
