/*
 * Puts the locations' events into one order of time. That order depends on the trace alone. The ids
 * in the events are still those of batch.h. Private to this folder.
 */
#pragma once

#include "otf2/event.h"
#include "otf2/trace.h"

struct interleaver;

/** Reads the first batch of each location, and makes the series that those mention. */
struct interleaver *interleaver_open(struct trace *trace, const struct selection *selection);
/** Whether the events are worth more threads, and there are CPUs for those. */
bool interleaver_is_parallel(const struct interleaver *interleaver);
/**
 * Changes nothing in the trace, so any one thread may call it.
 *
 * @return The number of events. It is less than @p room only at the end, or after an error.
 */
size_t interleaver_fill(struct interleaver *interleaver, struct event *events, size_t room);
/** @return NULL, or the error that has ended the events, which the caller frees. */
char *interleaver_close(struct interleaver *interleaver);
