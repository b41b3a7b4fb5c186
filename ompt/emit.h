/* Writes OpenMP records. */
#pragma once

#include "preload/runtime/kernel_metrics.h"
#include "preload/runtime/record.h"
#include "protocol/omp_records.h"

static inline void omp_emit(enum record_kind kind, uint32_t detail, uint64_t id, uint64_t code)
{
	if (!recording(DOMAIN_OPENMP))
		return;
	if (kind != RECORD_OMP_TASK_CREATE && kind != RECORD_OMP_TASK_DEPEND)
		kernel_metrics_at_boundary();
	struct reservation reservation = record_reserve(sizeof(struct omp_record));
	struct omp_record *record = reservation.record;
	if (likely(record)) {
		record->id = id;
		record->code = code;
		record_commit(reservation, kind, detail, sizeof(*record));
	}
}

/** Records the call path that the samples of the team are to carry. */
void omp_fork(uint64_t team, uint32_t requested_threads, uint64_t code, bool is_dynamic_loop);

/* Not inline, as there are many wrappers and callbacks. */
void omp_enter_at(enum omp_construct construct, uint64_t code);
void omp_create_task(uint64_t task, uint64_t code);
void omp_leave(enum omp_construct construct);
void omp_acquired(enum omp_construct construct, uint64_t lock);
void omp_released(enum omp_construct construct, uint64_t lock);

/** Set from when a runtime starts the OMPT tool until it ends it, as a hard pause does. */
extern _Atomic bool omp_tool_is_active;

static inline void omp_enter(enum omp_construct construct, const void *return_address)
{
	omp_enter_at(construct, (uintptr_t)return_address);
}

static inline uint64_t function_code(const void *function)
{
	return (uintptr_t)function | CODE_IS_FUNCTION;
}

/** In one struct, as padding between variables would waste thread-local storage. */
struct omp_thread_state {
	/* What a wrapper knows of the next event, and the runtime will not tell the OMPT tool. */
	uint64_t next_body; /**< As a code field. */
	bool next_loop_is_dynamic;
	/** Set while a wrapper records a test of a lock, which LLVM's runtime reports as a wait. */
	bool testing_lock;
	/** The next GOMP_barrier is the implicit one of a single, which has no call of its own. */
	bool after_single;
	/** The index of the runtime in which the thread last began each of these. */
	struct {
		uint8_t critical, critical_name, atomic, ordered;
	} runtimes;
};

extern THREAD_LOCAL struct omp_thread_state omp_thread __attribute__((visibility("hidden")));
