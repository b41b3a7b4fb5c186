/* lo2s-run in front of an MPI launcher: each rank records itself, and the traces become one. */
#pragma once

#include "launcher/job/launchers.h"
#include "launcher/program.h"

/** @return NO_LAUNCHER too where the launcher has to be recorded like any program, and says so. */
enum launcher job_launcher(const struct program_setup *setup);

/** Runs the launcher unrecorded, and ends as it did. Returns only after an error. */
void job_run(enum launcher launcher, struct program_setup *setup, char **argv);

/**
 * Finishes those of the folders that are jobs', and takes them off the list.
 *
 * @param folders Ends with NULL.
 * @return false after printing an error.
 */
bool job_recover(char **folders);
