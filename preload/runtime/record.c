#include "preload/runtime/record.h"

#include "preload/runtime/ring_pool.h"
#include "preload/runtime/task.h"
#include "preload/runtime/writer.h"

static struct nesting_level *choose_level(void)
{
	struct nesting_level *oldest = &self.levels[0];
	for (struct nesting_level *level = oldest; level < self.levels + MAX_NESTING; level++) {
		if (!level->busy)
			return level;
		if ((int32_t)(level->busy - oldest->busy) < 0)
			oldest = level;
	}
	/* Handlers do not nest this deep inside our few instructions: a longjmp left it busy. */
	return oldest;
}

static bool record_in_headroom(struct nesting_level *level, enum record_kind kind)
{
	struct record *record = ring_reserve(&level->ring, sizeof(*record), 0);
	if (record)
		level_publish(level, record, kind, 0, sizeof(*record));
	return record;
}

/** Waits until @p wanted bytes are free, or the writer is stuck. */
static void wait_for_writer(struct nesting_level *level, uint64_t wanted)
{
	struct writer_timeout timeout = { 0 };
	if (!writer_keep_waiting(&timeout))
		return;
	struct ring *ring = &level->ring;
	/* Before a new owner's first record, the wait would be charged to the previous owner. */
	bool is_recorded = level->tid && record_in_headroom(level, RECORD_WAIT_BEGIN);
	while (writer_is_recording() && writer_keep_waiting(&timeout)) {
		ring->control->producer_waits = 1;
		if (ring_used(ring) + wanted <= ring->size)
			break;
		shm_hurry_drain(library.shm);
		if (!futex_wait(&ring->control->producer_waits, 1, WAIT_SLICE_NS))
			timeout.idle_slices++;
	}
	if (is_recorded)
		record_in_headroom(level, RECORD_WAIT_END);
}

void records_wait_until_read(void)
{
	struct reservation reservation = record_reserve(sizeof(struct record));
	if (!reservation.record)
		return;
	/* The record of the wait itself need not be read. */
	wait_for_writer(reservation.level, reservation.level->ring.size - RING_HEADROOM / 2);
	level_release(reservation.level);
}

static void *reserve_or_wait(struct nesting_level *level, size_t size)
{
	struct ring *ring = &level->ring;
	void *record = ring_reserve_fast(ring, size);
	if (record || !writer_is_recording())
		return record;
	if (ring_used(ring) >= ring->size / 4)
		shm_hurry_drain(library.shm);
	record = ring_reserve(ring, size, RING_HEADROOM);
	if (record)
		return record;
	/* More than is needed, so that the two sides do not take turns record by record. */
	wait_for_writer(level, max_u64(ring->size / 4, 2 * size + 2 * RING_HEADROOM));
	return ring_reserve(ring, size, RING_HEADROOM);
}

static void record_owner(struct nesting_level *level, const struct task_ids *ids)
{
	level->tid = 0;
	struct owner_record *owner = reserve_or_wait(level, sizeof(*owner));
	if (!owner)
		return;
	owner->pid = ids->pid;
	owner->tid = ids->tid;
	owner->clock_offset = library.clock_offset;
	level_publish(level, &owner->header, RECORD_OWNER, 0, sizeof(*owner));
	level->tid = ids->tid;
}

static struct reservation drop(_Atomic uint64_t *counter)
{
	(*counter)++;
	/* The record may have described a descriptor, so none can count as known any more. */
	descriptors_invalidate();
	return (struct reservation){ 0 };
}

struct reservation record_reserve_slow(size_t size)
{
	uint32_t epoch = library.process->epoch;
	const struct task_ids *ids = task_current_ids();
	if (!ids && library.passive)
		return (struct reservation){ 0 };
	if (!ids)
		return drop(&library.shm->dropped_without_ring);
	struct nesting_level *level = choose_level();
	level_acquire(level);
	if (!level->ring.control && !ring_pool_claim(&level->ring)) {
		level_release(level);
		return drop(&library.shm->dropped_without_ring);
	}
	if (level->tid != ids->tid)
		record_owner(level, ids);
	void *record = level->tid == ids->tid ? reserve_or_wait(level, size) : NULL;
	if (!record) {
		level_release(level);
		return drop(&library.shm->dropped_while_stuck);
	}
	if (level == &self.levels[0] && self.tls_sharing == TLS_PRIVATE && epoch)
		self.epoch = epoch;
	return (struct reservation){ .record = record, .level = level };
}
