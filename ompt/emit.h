/* The OpenMP records, as every runtime's hooks write them. */
#pragma once

#include "preload/record.h"

static inline void omp_emit(enum record_kind kind, uint32_t detail, uint64_t id, uint64_t code)
{
	if (!recording(SOURCE_OPENMP))
		return;
	struct pen pen = record_begin(sizeof(struct omp_record));
	struct omp_record *record = pen.record;
	if (likely(record)) {
		record->id = id;
		record->code = code;
		record_commit(pen, kind, detail, sizeof(*record));
	}
}

/** A number that no other instance in this process has had, and that is not 0. */
uint64_t omp_new_id(void);
