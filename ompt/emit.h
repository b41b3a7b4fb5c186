/* Writes OpenMP records, or folds them. */
#pragma once

#include "preload/runtime/call_path.h"
#include "preload/runtime/kernel_metrics.h"
#include "preload/runtime/scopes.h"
#include "protocol/omp_records.h"

/** Reserves room for @p count records, at a moment when a region begins or ends. */
static inline struct reservation omp_reserve(size_t count)
{
	if (!recording(DOMAIN_OPENMP))
		return (struct reservation){ 0 };
	kernel_metrics_at_boundary();
	return record_reserve(count * sizeof(struct omp_record));
}

static inline void omp_fill(struct reservation reservation, uint64_t id, uint64_t code)
{
	struct omp_record *record = scope_next_record(reservation);
	record->id = id;
	record->code = code;
}

static inline void omp_commit(struct reservation reservation, enum record_kind kind,
			      uint32_t detail, uint64_t id, uint64_t code)
{
	omp_fill(reservation, id, code);
	reservation.record = scope_next_record(reservation);
	record_commit(reservation, kind, detail, sizeof(struct omp_record));
}

/** A record that neither begins nor ends a scope. */
static inline void omp_emit(enum record_kind kind, uint32_t detail, uint64_t id, uint64_t code)
{
	if (!recording(DOMAIN_OPENMP))
		return;
	struct reservation reservation = record_reserve(sizeof(struct omp_record));
	if (likely(reservation.record))
		omp_commit(reservation, kind, detail, id, code);
}

static inline uint32_t omp_call_path(uint64_t code)
{
	return code ? (uint32_t)call_path_identify(code, MAX_STACK_OF_FREQUENT_CALL) : NO_CALL_PATH;
}

/* Not inline, as there are many wrappers and callbacks. */
void omp_enter_at(enum omp_construct construct, uint64_t code);
/**
 * Like omp_enter_at(), for a lock routine. A busy site tries @p test first.
 *
 * @return Whether that has taken the lock, and the call is folded.
 */
bool omp_take_free_lock(enum omp_construct construct, uint64_t code, int (*test)(void *),
			void *lock);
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
	/** The dependences that follow are those of a task whose creation was folded. */
	bool skips_dependences;
	/** The index of the runtime in which the thread last began each of these. */
	struct {
		uint8_t critical, critical_name, atomic, ordered;
	} runtimes;
};

extern THREAD_LOCAL struct omp_thread_state omp_thread __attribute__((visibility("hidden")));
