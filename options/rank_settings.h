/*
 * How the settings of a job reach its ranks. The MPI launcher starts each rank as
 *
 *     lo2s-run --job-rank SETTINGS PROGRAM [arguments]
 *
 * No launcher can be relied on to forward variables, and some hand the command to a shell or split
 * it at spaces. SETTINGS is therefore one word of harmless characters, which holds the job's
 * folder, the LO2S_ variables and the flags.
 */
#pragma once

#include "base/memory.h"
#include "protocol/launch.h"

/**
 * @param flags,end Those of lo2s-run, without its name and without the program.
 * @return The word, which the caller frees.
 */
char *rank_settings_pack(const char *job_folder, char *const *flags, char *const *end);

/**
 * Sets the variables that are not set yet.
 *
 * @return The job's folder, and then the flags. It is empty if the word is not one of ours.
 */
string_list rank_settings_unpack(const char *word);
