#include "ompt/gomp/schedule.h"

/* OpenMP's omp_sched_t. libgomp's own numbers are the same, but for 0 and 4. */
enum {
	SCHEDULE_STATIC = 1,
	SCHEDULE_DYNAMIC = 2,
	SCHEDULE_GUIDED = 3,
};
#define WITHOUT_MODIFIER 0x7fffffff

GOMP_LOOK_UP(void, omp_get_schedule, (unsigned *kind, int *chunk_size));

OWN_CALLS enum omp_construct loop_of_runtime_schedule(const struct runtime *runtime)
{
	if (!recording(DOMAIN_OPENMP))
		return OMP_LOOP;
	unsigned kind;
	int chunk_size;
	NEXT(runtime, omp_get_schedule)(&kind, &chunk_size);
	kind &= WITHOUT_MODIFIER;
	return kind == SCHEDULE_DYNAMIC || kind == SCHEDULE_GUIDED ? OMP_DYNAMIC_LOOP : OMP_LOOP;
}

enum omp_construct loop_of_schedule_argument(const struct runtime *runtime, long schedule)
{
	schedule &= WITHOUT_MODIFIER;
	if (schedule == SCHEDULE_DYNAMIC || schedule == SCHEDULE_GUIDED)
		return OMP_DYNAMIC_LOOP;
	return schedule == SCHEDULE_STATIC ? OMP_LOOP : loop_of_runtime_schedule(runtime);
}
