/* Finding the very file that a process has mapped, whatever became of its name. */
#pragma once

#include <sys/stat.h>

#include "base/mapping.h"

/**
 * @param by_path_ret Whether the path led to it, so that it can be found when the process is gone.
 * @return A descriptor, or -1.
 */
int mapped_file_open(int pid, const struct mapping *mapping, struct stat *status_ret,
		     bool *by_path_ret);
