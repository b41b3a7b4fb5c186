/* One location's events, decoded in batches, balanced, and cut to the window. */
#pragma once

#include "report/input/source.h"

enum lane_state {
	LANE_UNREAD,
	LANE_BEFORE_WINDOW,
	LANE_IN_WINDOW,
	LANE_ENDED,
};

struct lane {
	struct trace *trace;
	const struct selection *selection;
	uint32_t location;
	enum lane_state state;
	bool is_stream;
	OTF2_EvtReader *reader; /**< NULL while it is put aside. */
	uint64_t position, most_records, time;
	ARRAY(struct event) batch;
	size_t taken;
	ARRAY(struct event) open;   /**< What has begun and must end. */
	ARRAY(uint32_t) left_early; /**< Regions that a team's end has left, the innermost last. */
	ARRAY(struct event) readings; /**< Of each series, the last one before the window. */
};

/* lane.c */
/** Leaves the batch empty only at the end. @return false after printing an error. */
bool lane_refill(struct lane *lane, uint64_t records);
/** Frees the reader with its descriptor and buffer. The next refill opens it again. */
void lane_put_aside(struct lane *lane);
void lane_deinit(struct lane *lane);

/** Moves to a record's time. @return false past the window. */
bool lane_advance(struct lane *lane, uint64_t ticks);
/* These three give the event the lane's location and time. */
void lane_add(struct lane *lane, struct event *event);
void lane_begin(struct lane *lane, struct event *event);
/** Ends the innermost fork or team, with all inside it. @param id NONE for any. */
void lane_end(struct lane *lane, enum event_kind opening, uint32_t id);
/** Leaves the innermost visit to a region, with all inside it. */
void lane_leave(struct lane *lane, uint32_t region, uint16_t error);

/* records.c */
/** The callbacks, whose data is a lane. */
const OTF2_EvtReaderCallbacks *record_callbacks(void);
