/* Locks, and the constructs that take one. */
#pragma once

#include "writer/drain/modules/openmp/constructs.h"

void lock_acquired(struct thread *thread, const struct omp_record *record);
void lock_released(struct thread *thread, const struct omp_record *record);
