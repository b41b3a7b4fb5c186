/*
 * Turns a location's regions and samples into plain nested slices, for viewers that know no calling
 * contexts. A sample's frames last until the location's next sample, Enter or Leave.
 */
#pragma once

#include "otf2/stream.h"

struct slice_sink {
	/**
	 * @param cause The event that gives the time; its file and error are the slice's if own.
	 */
	void (*enter)(void *context, const struct event *cause, uint32_t frame, bool own);
	void (*leave)(void *context, const struct event *cause, uint32_t frame, bool own);
	void *context;
};

struct open_slice {
	uint32_t context;
	size_t shown_before, shown_after;
};

/** Needs only its first two members set. */
struct slices {
	const struct trace *trace;
	struct slice_sink sink;
	ARRAY(uint32_t) shown, path; /**< Contexts. */
	ARRAY(struct open_slice) open;
};

/** Takes any event of one location; after its END, those of the next may follow. */
void slices_take(struct slices *slices, const struct event *event);
void slices_deinit(struct slices *slices);
