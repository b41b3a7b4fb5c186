/*
 * A ring of records with one producer, a thread of the program, and one consumer, the writer.
 * Positions only rise. A record never wraps: padding fills the end of the memory instead.
 *
 * The records between the head and the end are tentative: the producer may still take them back,
 * unless they are older than fold_schedule.drained_until.
 */
#pragma once

#include <stdatomic.h>
#include <string.h>

#include "base/arch.h"
#include "protocol/records.h"

#define CACHE_LINE 64
/** Kept free, so that a thread can always record that it waits. */
#define RING_HEADROOM (4 * sizeof(struct record))
#define RING_PREFETCH_DISTANCE (8 * CACHE_LINE)
#define RING_MIN_SIZE (32 * KIB)
_Static_assert(2 * RECORD_MAX_SIZE + RING_HEADROOM <= RING_MIN_SIZE,
	       "a record and its padding fit");

struct ring_control {
	_Alignas(CACHE_LINE) _Atomic uint64_t head;
	_Atomic uint64_t end;
	uint64_t limit; /**< Up to here the producer writes without a look at the tail. */
	/* Only the producer uses these two, for which its thread-local storage has no room. */
	struct scope_stack *scopes;
	_Atomic bool *commit_flag; /**< If not NULL, set when tentative records are committed. */
	_Alignas(CACHE_LINE) _Atomic uint64_t tail;
	_Atomic uint32_t producer_waits; /**< A futex. */
};

/** One side's view of a ring. */
struct ring {
	struct ring_control *control;
	char *data;
	uint64_t size; /**< A power of two. */
};

static inline void *ring_at(const struct ring *ring, uint64_t position)
{
	return ring->data + (position & (ring->size - 1));
}

static inline uint64_t ring_bytes_to_end(const struct ring *ring, uint64_t position)
{
	return ring->size - (position & (ring->size - 1));
}

static inline uint64_t ring_head(const struct ring *ring)
{
	return atomic_load_explicit(&ring->control->head, memory_order_relaxed);
}

/** Where the next record goes. */
static inline uint64_t ring_end(const struct ring *ring)
{
	return atomic_load_explicit(&ring->control->end, memory_order_relaxed);
}

static inline void ring_set_end(const struct ring *ring, uint64_t end)
{
	atomic_store_explicit(&ring->control->end, end, memory_order_release);
}

static inline uint64_t ring_used(const struct ring *ring)
{
	return ring_end(ring) - atomic_load(&ring->control->tail);
}

/** The consumer's core owns the cache lines ahead, and a locked instruction would wait for them. */
static inline void ring_prefetch(const struct ring *ring)
{
	arch_prefetch_for_write(ring_at(ring, ring_end(ring) + RING_PREFETCH_DISTANCE));
}

/** @return Where to write, or NULL if ring_reserve() must decide. */
static inline void *ring_reserve_fast(const struct ring *ring, size_t size)
{
	uint64_t end = ring_end(ring);
	return likely(end + size <= ring->control->limit) ? ring_at(ring, end) : NULL;
}

/** Commits the tentative records too. @param size At most what was reserved. */
static inline void ring_commit(const struct ring *ring, size_t size)
{
	uint64_t end = ring_end(ring);
	if (unlikely(end != ring_head(ring)) && ring->control->commit_flag)
		atomic_store_explicit(ring->control->commit_flag, true, memory_order_relaxed);
	ring_set_end(ring, end + size);
	atomic_store_explicit(&ring->control->head, end + size, memory_order_release);
}

/**
 * Sets the limit so that the fast path fails again within an eighth of the ring. The producer then
 * checks whether to wake the consumer. Tentative records are committed.
 *
 * @return Where to write, or NULL if fewer than @p headroom bytes would stay free.
 */
static inline void *ring_reserve(const struct ring *ring, size_t size, size_t headroom)
{
	ring_commit(ring, 0);
	uint64_t to_end = ring_bytes_to_end(ring, ring_head(ring));
	uint64_t padding = size > to_end ? to_end : 0;
	uint64_t available = excess(ring->size, ring_used(ring));
	if (padding + size + headroom > available)
		return NULL;
	if (padding) {
		*(uint16_t *)ring_at(ring, ring_head(ring)) = RECORD_PADDING;
		ring_commit(ring, padding);
	}
	uint64_t head = ring_head(ring), room = available - padding;
	room -= min_u64(room, RING_HEADROOM);
	room = min_u64(room, ring->size / 8);
	ring->control->limit = head + min_u64(room, ring_bytes_to_end(ring, head));
	return ring_at(ring, head);
}

enum ring_status {
	RING_RECORD,
	RING_EMPTY,
	RING_DAMAGED,
};

/**
 * Copies the header of the next record before @p head, moving @p position past any padding. The
 * producer is not trusted: the size in the copy has been checked, the one in the ring may change.
 */
static inline enum ring_status ring_peek(const struct ring *ring, uint64_t *position, uint64_t head,
					 struct record *ret)
{
	while (*position != head) {
		uint64_t left = head - *position, to_end = ring_bytes_to_end(ring, *position);
		if (left > ring->size || (left | to_end) % RECORD_ALIGNMENT)
			return RING_DAMAGED;
		const volatile struct record *record = ring_at(ring, *position);
		if (record->kind == RECORD_PADDING && to_end <= left) {
			*position += to_end;
			continue;
		}
		if (min_u64(left, to_end) < sizeof(*ret))
			return RING_DAMAGED;
		*ret = *record;
		bool is_valid = ret->kind != RECORD_PADDING && ret->size >= sizeof(*ret) &&
				ret->size % RECORD_ALIGNMENT == 0 &&
				ret->size <= min_u64(min_u64(left, to_end), RECORD_MAX_SIZE);
		return is_valid ? RING_RECORD : RING_DAMAGED;
	}
	return RING_EMPTY;
}
