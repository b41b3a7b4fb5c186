/*
 * Appends records to the calling thread's ring. Safe in any context once recording() has said yes;
 * keeps errno.
 *
 *     struct pen pen = record_begin(size);
 *     if (pen.record) {
 *             ...fill in what follows the header...
 *             record_commit(pen, kind, detail, size);
 *     }
 */
#pragma once

#include "base/tsc.h"
#include "preload/state.h"

struct pen {
	void *record; /**< NULL if it is dropped, which has been counted. */
	struct lane *lane;
};

struct pen record_begin_slowly(size_t size);
/** Waits until the writer has handled what the thread has recorded, unless it is stuck. */
void records_wait_until_read(void);

static inline void lane_take(struct lane *lane)
{
	lane->busy = (self.tickets += 2) | 1;
	atomic_signal_fence(memory_order_seq_cst);
}

static inline void lane_release(struct lane *lane)
{
	atomic_signal_fence(memory_order_seq_cst);
	lane->busy = 0;
}

/** May wait for the writer. @param size The most that will be committed. */
static inline struct pen record_begin(size_t size)
{
	struct lane *lane = &self.lanes[0];
	uint32_t gate = atomic_load_explicit(&library.process->gate, memory_order_relaxed);
	if (likely(self.gate == gate && !lane->busy)) {
		lane_take(lane);
		void *record = ring_reserve_fast(&lane->ring, size);
		if (likely(record))
			return (struct pen){ record, lane };
		lane_release(lane);
	}
	return record_begin_slowly(size);
}

static inline uint64_t record_time(enum record_kind kind)
{
	if (!library.settings.uses_tsc)
		return clock_now();
	/* Any other may follow from another thread's last step, and must be dated after it. */
	return tsc_read(kind != RECORD_IO_BEGIN && kind != RECORD_IO_END &&
			kind != RECORD_OMP_FORK && kind != RECORD_OMP_ENTER);
}

/** Gives the record its header and its time, and shows it to the writer. */
static inline void record_publish(struct pen pen, enum record_kind kind, uint32_t detail,
				  size_t size)
{
	size = align_up(size, RECORD_ALIGNMENT);
	*(struct record *)pen.record =
		(struct record){ (uint16_t)kind, (uint16_t)size, detail, record_time(kind) };
	ring_commit(&pen.lane->ring, size);
	ring_prefetch(&pen.lane->ring);
}

static inline void record_commit(struct pen pen, enum record_kind kind, uint32_t detail,
				 size_t size)
{
	record_publish(pen, kind, detail, size);
	lane_release(pen.lane);
}

/** A record that is just its header. */
static inline void record_bare(enum record_kind kind, uint32_t detail)
{
	struct pen pen = record_begin(sizeof(struct record));
	if (pen.record)
		record_commit(pen, kind, detail, sizeof(struct record));
}
