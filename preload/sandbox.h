/* Keeps the library from doing what the program has forbidden itself. */
#pragma once

#include "base/util.h"

/** Whether an earlier program of this process, or an ancestor, has set a filter that would harm. */
bool sandbox_is_inherited(void);
