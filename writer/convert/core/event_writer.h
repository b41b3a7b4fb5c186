/* Writes one location's events, and keeps its calling contexts nested. */
#pragma once

#include "writer/convert/core/trace.h"

/** What the next Leave says of an MPI call. 0 is left out. */
struct call_result {
	uint64_t bytes, polled;
};

struct event_writer {
	struct trace *trace;
	OTF2_EvtWriter *otf2;
	OTF2_AttributeList *attributes; /**< Writing an event empties it. */
	uint64_t time;
	struct totals totals;

	ARRAY(uint32_t) entered; /**< Contexts, the root first; each lies below the one before. */
	uint32_t context;	 /**< The one that the next unwind distance is measured from. */
	struct call_result result;
	PARTS_OF_MODULES(LOCATION_PART);
};

/** The first arguments of each OTF2_EvtWriter function. */
#define AT(writer) (writer)->otf2, (writer)->attributes, (writer)->time

/** @return NONE if the node is undefined. */
uint32_t context_of(const struct event_writer *writer, uint64_t node_id);
/** From the writer's current context. */
uint32_t unwind_distance(const struct event_writer *writer, uint32_t context);
/** Leaves the regions that a context lies outside of, whose Leaves must have been lost. */
void regions_leave_outside(struct event_writer *writer, uint32_t context);
/** Does that, and makes it the current context. @return Its unwind distance. */
uint32_t move_to_context(struct event_writer *writer, uint32_t context);

/** An attribute of one event. All zeros is none. */
struct attribute {
	OTF2_AttributeRef reference;
	OTF2_Type type;
	OTF2_AttributeValue value;
};

#define NO_ATTRIBUTE ((struct attribute){ 0 })

/* These two return false if the node is undefined. */
bool region_enter(struct event_writer *writer, uint64_t node_id, struct attribute attribute);
bool region_leave(struct event_writer *writer, uint64_t node_id, struct attribute attribute);

void regions_begin(struct event_writer *writer);
/** Supplies the Leaves that bring the entered contexts down to @p count. */
void regions_leave_until(struct event_writer *writer, size_t count);
/** Leaves all regions, and enters the one that marks a gap. */
void regions_enter_gap(struct event_writer *writer);
void regions_end(struct event_writer *writer);
