/*
 * Turns a location's regions and samples into plain nested slices, for viewers that know no calling
 * contexts. A sample's frames last until the location's next sample, Enter or Leave.
 */
#pragma once

#include "otf2/stream.h"

struct slice_sink {
	/** @param cause Gives the time. Its file and error are the slice's if @p own. */
	void (*enter)(void *context, const struct event *cause, uint32_t frame, bool own);
	void (*leave)(void *context, const struct event *cause, uint32_t frame, bool own);
	/** Gets every event after its slices. @return false to stop. */
	bool (*take)(void *context, const struct event *event);
	void *context;
};

/** @param selection Names one location. @return false if its events are damaged. */
bool read_slices(struct trace *trace, const struct selection *selection, struct slice_sink sink);
