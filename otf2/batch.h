/*
 * The next events of one location, balanced and cut to the selected window.
 *
 * Any thread may fill a batch, so that adds nothing to the trace. Until stream.c resolves them:
 * - The file of an ENTER, a LEAVE or TOTALS is OTF2's reference to the string of its path.
 * - The id of a METRIC is the index of its metric, and its mode that of the member.
 * - The id of an ENTER whose mode is PLAIN_ENTER, and of its LEAVE, is a region. Its tag is
 *   the context around it plus 1, or 0 if that is a plain region too, or if there is none.
 */
#pragma once

#include "otf2/packed_events.h"
#include "otf2/trace.h"

#define PLAIN_ENTER 1

enum batch_state {
	BATCH_UNREAD,
	BATCH_BEFORE_WINDOW,
	BATCH_IN_WINDOW,
	BATCH_AFTER_WINDOW, /**< Later totals may still reach back into it. */
	BATCH_ENDED,
};

struct batch {
	const struct trace *trace;
	const struct selection *selection;
	uint32_t location;
	enum batch_state state;
	bool has_begun;
	uint64_t time;
	size_t correction_cursor;
	uint64_t record_time; /**< The same, unless it lies after the window. */
	uint64_t packed_time; /**< Of the last event. */
	packed_events events;
	ARRAY(struct event) open;   /**< What has begun and must end. */
	ARRAY(uint32_t) left_early; /**< Regions that a team's end has left, the innermost last. */
	ARRAY(struct event) readings; /**< Of each series, the last one before the window. */
	struct hash_map sequences;    /**< Counts the MPI events of other tools. */
};

/** Moves to a record's time. @return false past the window. */
bool batch_advance(struct batch *batch, uint64_t ticks);
/* These two give the event the batch's location and time. */
void batch_add(struct batch *batch, struct event *event);
void batch_begin(struct batch *batch, struct event *event);
/** Cuts them to the window, and works out their start and end. */
void batch_add_totals(struct batch *batch, struct event *event, struct event_totals totals);
/** Ends the innermost fork or team, with all inside it. @param id NONE for any. */
void batch_end(struct batch *batch, enum event_kind opening, uint32_t id);
/** Leaves the innermost visit to a region, with all inside it. @param result NULL, or what the
 * LEAVE has beside its context. */
void batch_leave(struct batch *batch, uint32_t region, const struct event *result);
/** Ends all that is open, and the location. */
void batch_finish(struct batch *batch);
