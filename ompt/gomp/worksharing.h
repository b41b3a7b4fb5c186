/* What the wrappers of parallel regions need to know of those of worksharing constructs. */
#pragma once

#include "ompt/gomp/runtime.h"

/** Whether the next GOMP_barrier is the implicit one of a single, which has no call of its own. */
extern THREAD_LOCAL bool gomp_after_single;
