/* Records the fork of a parallel region, with the call path that its workers' samples carry. */
#pragma once

#include "common/util.h"

void omp_fork(uint64_t team, uint32_t requested_threads, uint64_t code);
/** Call it when code has been unloaded, as its addresses may come to mean something else. */
void omp_forget_paths(void);
