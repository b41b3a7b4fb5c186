/* Finds the send of each receive, and the members of each collective operation, in any traces. */
#pragma once

#include "otf2/causality.h"
#include "otf2/event.h"
#include "otf2/trace.h"

/** The caller fills in the first three members. */
struct pairing {
	ARRAY(struct event_clock) clocks;
	ARRAY(bool) has_rank; /**< By index: whether it is in one of the traces. */
	bool is_counted;      /**< The reader has numbered the events, and may have missed some. */
	struct hash_map channels, begins;
	uint32_t group_count;
};

/** Whether pairing_add() wants the event. */
static inline bool is_for_pairing(const struct event *event)
{
	if (event->kind == EVENT_COLLECTIVE)
		return event->mode != WINDOW_FENCE;
	return event->kind == EVENT_SEND || event->kind == EVENT_RECEIVE ||
	       event->kind == EVENT_REQUEST_BEGIN;
}

/** What an event has that is the same in all traces. */
struct common_terms {
	uint32_t clock;
	uint32_t communicator; /**< NONE if it has none. */
	uint64_t time;
};

/** A clock's events must come in the order of time. */
void pairing_add(struct pairing *pairing, const struct trace *trace, const struct event *event,
		 struct common_terms terms);
/** Marks the points that are unpaired, and corrects the clocks. */
void pairing_solve(struct pairing *pairing);
/** All but the corrections, which become the caller's. */
void pairing_free(struct pairing *pairing);
