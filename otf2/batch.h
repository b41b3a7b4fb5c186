/* The next events of one location, balanced and cut to the selected window. */
#pragma once

#include "otf2/event.h"
#include "otf2/trace.h"

enum batch_state {
	BATCH_UNREAD,
	BATCH_BEFORE_WINDOW,
	BATCH_IN_WINDOW,
	BATCH_AFTER_WINDOW, /**< Later totals may still reach back into it. */
	BATCH_ENDED,
};

struct batch {
	struct trace *trace;
	const struct selection *selection;
	uint32_t location;
	enum batch_state state;
	bool has_begun;
	uint64_t time;
	size_t correction_cursor;
	uint64_t record_time; /**< The same, unless it lies after the window. */
	ARRAY(struct event) events;
	ARRAY(struct event_totals *) totals; /**< Of those events. */
	ARRAY(struct event) open;	     /**< What has begun and must end. */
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
/** Forgets the events. */
void batch_clear(struct batch *batch);
/** Ends the innermost fork or team, with all inside it. @param id NONE for any. */
void batch_end(struct batch *batch, enum event_kind opening, uint32_t id);
/** Leaves the innermost visit to a region, with all inside it. @param result NULL, or what the
 * LEAVE has beside its context. */
void batch_leave(struct batch *batch, uint32_t region, const struct event *result);
/** Ends all that is open, and the location. */
void batch_finish(struct batch *batch);
