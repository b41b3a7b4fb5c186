/* Parallel regions. A team folds an instance as a whole, or keeps it as a whole. */
#pragma once

#include "base/util.h"

/** A number for the calling thread's next team that is the same each time. */
uint64_t omp_team_number(const void *region);
/** Records the call path that the samples of the team are to carry. */
void omp_fork(uint64_t team, uint32_t requested_threads, uint64_t code, bool is_dynamic_loop);
void omp_team_begin(uint64_t team, uint32_t rank, uint32_t size);
void omp_join(void);
