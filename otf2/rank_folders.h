/* A folder whose subfolders are the recordings of a job's ranks. */
#pragma once

#include "base/memory.h"

/** The paths of a folder's subfolders, in the order of the numbers in their names. */
string_list list_subfolders(const char *folder);

/**
 * The subfolders that hold a trace or a spool; for a job's folder, those of its unmerged ranks.
 * The list is empty if the folder holds a trace or a spool itself.
 */
string_list list_rank_folders(const char *folder);
