#include "ompt/emit.h"

#include "preload/runtime/call_path.h"

THREAD_LOCAL struct omp_thread_state omp_thread;
_Atomic bool omp_tool_is_active;

void omp_fork(uint64_t team, uint32_t requested_threads, uint64_t code, bool is_dynamic_loop)
{
	if (!recording(DOMAIN_OPENMP))
		return;
	uint64_t call_path = call_path_identify(code, MAX_SENT_STACK);
	struct reservation reservation = record_reserve(sizeof(struct fork_record));
	struct fork_record *record = reservation.record;
	if (!record)
		return;
	record->omp.id = team;
	record->omp.code = code;
	record->is_dynamic_loop = is_dynamic_loop;
	record->call_path = call_path;
	record_commit(reservation, RECORD_OMP_FORK, requested_threads, sizeof(*record));
}

static inline uint32_t call_path_at(uint64_t code)
{
	return code ? (uint32_t)call_path_identify(code, MAX_STACK_OF_FREQUENT_CALL) : NO_CALL_PATH;
}

void omp_enter_at(enum omp_construct construct, uint64_t code)
{
	if (recording(DOMAIN_OPENMP))
		omp_emit(RECORD_OMP_ENTER, construct, call_path_at(code), code);
}

void omp_create_task(uint64_t task, uint64_t code)
{
	if (recording(DOMAIN_OPENMP))
		omp_emit(RECORD_OMP_TASK_CREATE, call_path_at(code), task, code);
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
