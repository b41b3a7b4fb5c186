/*
 * One location's events in about a sixth of their size, so that thousands of locations can each be
 * decoded far ahead. An event is the time since the one before, its kind, a mask of its other
 * fields that are not 0, and those. Private to this folder.
 */
#pragma once

#include "base/memory.h"
#include "otf2/event.h"

#define PACKED_FIELDS 8
#define LONGEST_NUMBER 10
#define LONGEST_PACKED_EVENT (2 + (1 + PACKED_FIELDS) * LONGEST_NUMBER)

typedef ARRAY(uint8_t) packed_events;

static inline uint8_t *pack_number(uint8_t *at, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		*at++ = (uint8_t)(number | 0x80);
	*at = (uint8_t)number;
	return at + 1;
}

static inline uint64_t unpack_number(const uint8_t **at)
{
	uint64_t number = 0;
	for (unsigned shift = 0;; shift += 7) {
		uint8_t byte = *(*at)++;
		number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return number;
	}
}

static inline void pack_event(packed_events *events, uint64_t delay, const struct event *event)
{
	array_reserve(events, events->count + LONGEST_PACKED_EVENT);
	uint8_t *head = pack_number(events->items + events->count, delay), *at = head + 2;
	/* The file is mostly NONE, which thus becomes 0. */
	const uint64_t fields[PACKED_FIELDS] = { event->id,   event->file + 1U, event->error,
						 event->mode, event->bytes,	event->match,
						 event->tag,  event->sequence };
	unsigned mask = 0;
#pragma GCC unroll 8
	for (unsigned i = 0; i < PACKED_FIELDS; i++) {
		if (fields[i]) {
			mask |= 1U << i;
			at = pack_number(at, fields[i]);
		}
	}
	head[0] = event->kind;
	head[1] = (uint8_t)mask;
	events->count = (size_t)(at - events->items);
}

static inline uint64_t unpack_field(const uint8_t **at, unsigned mask, unsigned index)
{
	return mask & 1U << index ? unpack_number(at) : 0;
}

/**
 * Sets all but the time and the location.
 *
 * @param at Follows the delay, which unpack_number() reads. @return Where the event ends.
 */
static inline const uint8_t *unpack_event(const uint8_t *at, struct event *ret)
{
	ret->kind = *at++;
	unsigned mask = *at++;
	ret->id = (uint32_t)unpack_field(&at, mask, 0);
	ret->file = (uint32_t)unpack_field(&at, mask, 1) - 1;
	ret->error = (uint16_t)unpack_field(&at, mask, 2);
	ret->mode = (uint8_t)unpack_field(&at, mask, 3);
	ret->bytes = unpack_field(&at, mask, 4);
	ret->match = unpack_field(&at, mask, 5);
	ret->tag = (uint32_t)unpack_field(&at, mask, 6);
	ret->sequence = (uint32_t)unpack_field(&at, mask, 7);
	return at;
}

/** An event owns its totals, so whoever has it last calls this. */
static inline void event_deinit(const struct event *event)
{
	if (unlikely(event->kind == EVENT_TOTALS || event->kind == EVENT_SENT_TOTALS))
		free((void *)event->totals);
}

/** For events that nobody will take. @param at The start of the first. */
static inline void discard_events(const uint8_t *at, const uint8_t *end)
{
	while (at != end) {
		struct event event;
		unpack_number(&at);
		at = unpack_event(at, &event);
		event_deinit(&event);
	}
}
