/*
 * Appends records to the calling thread's ring. These functions keep errno, and are safe in any
 * context once recording() has returned true.
 *
 *     struct reservation reservation = record_reserve(sizeof(struct my_record));
 *     struct my_record *record = reservation.record;
 *     if (record) {
 *             record->value = value;
 *             record_commit(reservation, RECORD_MINE, detail, sizeof(*record));
 *     }
 */
#pragma once

#include "base/tsc.h"
#include "preload/runtime/start.h"

struct reservation {
	void *record; /**< NULL if the record is dropped, which has been counted. */
	struct nesting_level *level;
};

struct reservation record_reserve_slow(size_t size);

static inline void level_acquire(struct nesting_level *level)
{
	self.sequence += 2;
	level->busy = self.sequence | 1;
	atomic_signal_fence(memory_order_seq_cst);
}

static inline void level_release(struct nesting_level *level)
{
	atomic_signal_fence(memory_order_seq_cst);
	level->busy = 0;
}

static inline uint64_t record_time(enum record_kind kind)
{
	if (!library.settings.uses_tsc)
		return clock_now();
	/* Any other may follow from another thread's last step, and must be dated after it. */
	return tsc_read(kind != RECORD_IO_BEGIN && kind != RECORD_IO_END &&
			kind != RECORD_OMP_FORK && kind != RECORD_OMP_ENTER &&
			kind != RECORD_MPI_BEGIN);
}

static inline struct record record_header(enum record_kind kind, uint32_t detail, size_t size,
					  uint64_t time)
{
	return (struct record){ .kind = (uint16_t)kind,
				.size = (uint16_t)align_up(size, RECORD_ALIGNMENT),
				.detail = detail,
				.time = time };
}

/** Commits a record, and leaves the level busy. */
static inline void level_publish(struct nesting_level *level, struct record *header,
				 enum record_kind kind, uint32_t detail, size_t size)
{
	*header = record_header(kind, detail, size, record_time(kind));
	ring_commit(&level->ring, header->size);
	ring_prefetch(&level->ring);
}

/* The interface for wrappers starts here. */

/** May wait for the writer. @param size The most that will be committed. */
static inline struct reservation record_reserve(size_t size)
{
	struct nesting_level *level = &self.levels[0];
	uint32_t epoch = atomic_load_explicit(&library.process->epoch, memory_order_relaxed);
	if (likely(self.epoch == epoch && !level->busy)) {
		level_acquire(level);
		void *record = ring_reserve_fast(&level->ring, size);
		if (likely(record))
			return (struct reservation){ .record = record, .level = level };
		level_release(level);
	}
	return record_reserve_slow(size);
}

/** Fills in the record's header, with the time, and shows the record to the writer. */
static inline void record_commit(struct reservation reservation, enum record_kind kind,
				 uint32_t detail, size_t size)
{
	level_publish(reservation.level, reservation.record, kind, detail, size);
	level_release(reservation.level);
}

static inline void record_header_only(enum record_kind kind, uint32_t detail)
{
	struct reservation reservation = record_reserve(sizeof(struct record));
	if (reservation.record)
		record_commit(reservation, kind, detail, sizeof(struct record));
}

/** Waits until the writer has handled what the thread has recorded, unless it is stuck. */
void records_wait_until_read(void);
