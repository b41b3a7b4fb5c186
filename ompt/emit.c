#include "ompt/emit.h"

#include "preload/call_path.h"

THREAD_LOCAL bool omp_testing_lock;
THREAD_LOCAL struct omp_fork omp_next_fork;
THREAD_LOCAL bool omp_next_loop_is_dynamic;

void omp_fork(uint64_t team, uint32_t requested_threads, struct omp_fork fork)
{
	if (!recording(SOURCE_OPENMP))
		return;
	uint64_t path = call_path_identify(fork.code, MAX_SENT_STACK);
	struct pen pen = record_begin(sizeof(struct fork_record));
	struct fork_record *record = pen.record;
	if (!record)
		return;
	record->omp.id = team;
	record->omp.code = fork.code;
	record->is_dynamic_loop = fork.is_dynamic_loop;
	record->path = path;
	record_commit(pen, RECORD_OMP_FORK, requested_threads, sizeof(*record));
	call_path_announce(path);
}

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
