#include "preload/record.h"

#include "preload/identity.h"
#include "preload/slots.h"
#include "preload/writer_link.h"

static struct lane *choose_lane(void)
{
	struct lane *oldest = &self.lanes[0];
	for (struct lane *lane = self.lanes; lane < self.lanes + LANE_COUNT; lane++) {
		if (!lane->busy)
			return lane;
		if ((int32_t)(lane->busy - oldest->busy) < 0)
			oldest = lane;
	}
	/* Handlers do not nest this deep inside our few instructions: a longjmp left it busy. */
	return oldest;
}

static bool mark(struct lane *lane, enum record_kind kind)
{
	struct pen pen = { ring_reserve(&lane->ring, sizeof(struct record), 0), lane };
	if (pen.record)
		record_publish(pen, kind, 0, sizeof(struct record));
	return pen.record;
}

/** Waits until @p wanted bytes are free, or the writer is stuck. */
static void wait_for_writer(struct lane *lane, uint64_t wanted)
{
	struct patience patience = { 0 };
	if (!writer_worth_waiting(&patience, false))
		return;
	struct ring *ring = &lane->ring;
	/* Until the new owner has named itself, the wait would be charged to the last one. */
	bool shown = lane->tid && mark(lane, RECORD_WAIT_BEGIN);
	for (bool timed_out = false;
	     writer_records() && writer_worth_waiting(&patience, timed_out);) {
		ring->control->producer_waits = 1;
		if (ring_used(ring) + wanted <= ring->size)
			break;
		shm_wake_drain(library.shm);
		timed_out = !futex_wait(&ring->control->producer_waits, 1, WAIT_SLICE_NS);
	}
	if (shown)
		mark(lane, RECORD_WAIT_END);
}

static void *wait_for_room(struct lane *lane, size_t size)
{
	/* More than is needed, so that the two sides do not take turns record by record. */
	wait_for_writer(lane, max_u64(lane->ring.size / 4, 2 * size + 2 * RING_HEADROOM));
	return ring_reserve(&lane->ring, size, RING_HEADROOM);
}

void records_wait_until_read(void)
{
	struct pen pen = record_begin(sizeof(struct record));
	if (!pen.record)
		return;
	/* The record of the wait itself need not be read. */
	wait_for_writer(pen.lane, pen.lane->ring.size - RING_HEADROOM / 2);
	lane_release(pen.lane);
}

static void *make_room(struct lane *lane, size_t size)
{
	void *record = ring_reserve_fast(&lane->ring, size);
	if (record)
		return record;
	if (!writer_records())
		return NULL;
	if (ring_used(&lane->ring) >= lane->ring.size / 4)
		shm_wake_drain(library.shm);
	record = ring_reserve(&lane->ring, size, RING_HEADROOM);
	return record ? record : wait_for_room(lane, size);
}

static bool name_owner(struct lane *lane, const struct task_ids *ids)
{
	lane->tid = 0;
	struct owner_record *owner = make_room(lane, sizeof(*owner));
	if (!owner)
		return false;
	*owner = (struct owner_record){ .pid = ids->pid, ids->tid, library.clock_offset };
	record_publish((struct pen){ owner, lane }, RECORD_OWNER, 0, sizeof(*owner));
	lane->tid = ids->tid;
	return true;
}

static bool equip(struct lane *lane)
{
	uint64_t mask = signals_block();
	bool claimed = slot_claim(&lane->ring);
	signals_restore(mask);
	return claimed;
}

static struct pen drop(_Atomic uint64_t *counter)
{
	(*counter)++;
	/* The record may have told of a descriptor, so none can count as known any more. */
	descriptors_doubt();
	return (struct pen){ 0 };
}

struct pen record_begin_slowly(size_t size)
{
	uint32_t gate = library.process->gate;
	const struct task_ids *ids = identity_current();
	if (!ids)
		return library.passive ? (struct pen){ 0 }
				       : drop(&library.shm->dropped_without_ring);
	struct lane *lane = choose_lane();
	lane_take(lane);
	if (!lane->ring.control && !equip(lane)) {
		lane_release(lane);
		return drop(&library.shm->dropped_without_ring);
	}
	void *record =
		lane->tid == ids->tid || name_owner(lane, ids) ? make_room(lane, size) : NULL;
	if (!record) {
		lane_release(lane);
		return drop(&library.shm->dropped_while_stuck);
	}
	if (lane == &self.lanes[0] && self.guests == GUESTS_NONE && gate)
		self.gate = gate;
	return (struct pen){ record, lane };
}
