/* From the names of TAU's MUSE packages to the values that they stand for. */
#pragma once

#include "options/options.h"

/**
 * Fills in kernel_choice. Without --kernel-metric or its variable, TAU's variables are read.
 *
 * @return false after printing an error.
 */
bool choose_kernel_metrics(void);
