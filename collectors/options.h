/* All options, for lo2s-run and the writer. Using it links no collector's code or library. */
#pragma once

#include "options/table.h"

/** For options_parse(). Ends with NULL. */
extern const struct option_row *const option_groups[];
