/* Tells a loop with a dynamic or guided schedule, OMP_DYNAMIC_LOOP, from any other, OMP_LOOP. */
#pragma once

#include "ompt/gomp/runtime.h"

/** For schedule(runtime). */
enum omp_construct loop_of_runtime_schedule(const struct runtime *runtime);
/** The same in a wrapper's row, whose body has `runtime`. */
#define RUNTIME_LOOP loop_of_runtime_schedule(runtime)
/** For the functions of libgomp that take the schedule as an argument. */
enum omp_construct loop_of_schedule_argument(const struct runtime *runtime, long schedule);
