/*
 * Writes one location's events. Each family of events has a file, which keeps its state here,
 * lists its handlers, and supplies at the end what its events left open.
 */
#pragma once

#include "otf2/archive.h"
#include "writer/convert/io_matching.h"

/** An OpenMP fork or team that has not ended. */
struct construct {
	bool is_team;
	uint32_t team; /**< The innermost one, this included; may be NONE. */
	size_t regions_outside;
};

struct location {
	struct trace *trace;
	OTF2_EvtWriter *writer;
	OTF2_AttributeList *attributes; /**< Writing an event empties it. */
	uint64_t time;
	struct totals totals;

	ARRAY(uint32_t) entered; /**< Contexts, the root first; each lies below the one before. */
	uint32_t context;	 /**< The one that the next unwind distance is measured from. */

	ARRAY(struct construct) constructs;
	size_t open_forks, open_teams;

	struct pending_io pending_io;
	struct io_handovers *handovers;

	OTF2_MetricValue values[MAX_METRIC_MEMBERS]; /**< For the next reading. */
	size_t value_count;
};

/** The first arguments of each OTF2_EvtWriter function. */
#define AT(location) (location)->writer, (location)->attributes, (location)->time

/** @return false if the event refers to something undefined, and so was not written. */
typedef bool event_handler(struct location *location, const uint64_t *fields);

/** Indexed by kind. */
typedef event_handler *const event_family[SPOOL_EVENT_KINDS_END];

extern event_family region_events, openmp_events, io_events, metric_events;

/** @return NONE if the node is undefined. */
uint32_t context_of(const struct location *location, uint64_t node_id);
/** From location->context. */
uint32_t unwind_distance(const struct location *location, uint32_t context);
/** Gives the next event that attribute, unless it is 0. */
void add_correlation(struct location *location, uint64_t correlation);

/** Writes a whole location of the kind IS_STREAM. */
void write_lane(struct location *location, const struct thread *lane, struct archive *archive);

void regions_begin(struct location *location);
/** Supplies the Leaves that bring the entered contexts down to @p count. */
void regions_leave_until(struct location *location, size_t count);
/** Leaves all regions, and enters the one that marks a gap. */
void regions_enter_gap(struct location *location);
void regions_end(struct location *location);
void openmp_end(struct location *location);
/** Cancels the operations that only this thread could complete. */
void io_end_blocking(struct location *location);
void io_end(struct location *location);

OTF2_IoAccessMode io_access_mode(uint32_t open_flags);
OTF2_IoStatusFlag io_status_flags(uint32_t open_flags);

/** Writes every location, and adds to the trace's totals. */
void write_locations(struct trace *trace, struct archive *archive);
