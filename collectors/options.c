#include "collectors/options.h"

/* CMake defines OPTION_GROUPS as X(name) for each collectors/name/options.c. */
#define X(name) extern const struct option_row name##_options[];
OPTION_GROUPS
#undef X

#define X(name) , name##_options
const struct option_row *const option_groups[] = { leading_options OPTION_GROUPS, trailing_options,
						   NULL };
