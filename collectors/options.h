/* All options, for lo2s-run and the writer. Using it links no collector's code or library. */
#pragma once

#include "options/options.h"

/** For options_parse(). Ends with NULL. */
extern const struct option_group *const option_groups[];
