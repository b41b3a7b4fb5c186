#include "ompt/emit.h"

THREAD_LOCAL bool omp_testing_lock;

void omp_enter(enum omp_construct construct, const void *return_address)
{
	omp_emit(RECORD_OMP_ENTER, construct, 0, (uintptr_t)return_address);
}

void omp_leave(enum omp_construct construct)
{
	omp_emit(RECORD_OMP_LEAVE, construct, 0, 0);
}

void omp_acquired(enum omp_construct construct, uint64_t lock)
{
	omp_emit(RECORD_OMP_ACQUIRED, construct, lock, 0);
}

void omp_released(enum omp_construct construct, uint64_t lock)
{
	omp_emit(RECORD_OMP_RELEASED, construct, lock, 0);
}
