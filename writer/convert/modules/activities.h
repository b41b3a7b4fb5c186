/*
 * Reads an accelerator's stream in order of start, though it was spooled in order of arrival.
 *
 * A first pass notes, for each run of events, the earliest start in it or after it. A reader then
 * holds back only what a later run could precede, so its memory depends on the disorder, and not
 * on the stream's length.
 */
#pragma once

#include "writer/convert/core/trace.h"

/** Activities that overlap more deeply than this are lost. */
#define MAX_SUBSTREAMS 64

struct device_event {
	uint64_t start, end;
	uint64_t node;
	uint64_t bytes, correlation; /**< As the spool has them. */
	uint64_t arrival;
	uint32_t substream; /**< The first that is free at its start, or MAX_SUBSTREAMS. */
	bool is_sample;
};

struct activity_reader {
	struct spool_cursor cursor;
	const uint64_t *earliest_starts;
	uint64_t left, read;
	uint64_t foreign; /**< Events of kinds that a stream cannot have. */
	ARRAY(struct device_event) held;
	size_t taken, ready; /**< Those before `ready` are in their final order. */
	uint64_t substream_ends[MAX_SUBSTREAMS];
};

/** Makes the first pass over every stream, and adds a location for each further sub-stream. */
void trace_plan_substreams(struct trace *trace);

void activity_reader_init(struct activity_reader *reader, const struct trace *trace,
			  const struct writer *stream);
void activity_reader_deinit(struct activity_reader *reader);
/** @return NULL at the end. The event holds until the next call. */
const struct device_event *activity_next(struct activity_reader *reader);
