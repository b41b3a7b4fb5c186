/*
 * The events of a trace in one order of time, in memory that does not grow with their number.
 *
 * Each location's events lie between a BEGIN and an END. ENTER, FORK and TEAM_BEGIN always get
 * their LEAVE, JOIN and TEAM_END, properly nested, also where the selection's window cuts them.
 * Events of different locations at the same time come in an order that means nothing, but is the
 * same however many threads read them.
 */
#pragma once

#include "otf2/event.h"
#include "otf2/trace.h"

struct stream;

/**
 * One may be open on a trace at a time. Unless the selection names one location, the CPUs of
 * system mode are always read, as they hold the threads' samples.
 */
struct stream *stream_open(struct trace *trace, const struct selection *selection);
/** @return NULL at the end or after an error. The event holds until the next call. */
const struct event *stream_next(struct stream *stream);
/** For prefetching: that of an event so far after the one at hand, or NONE if it is unknown. */
uint32_t stream_later_location(const struct stream *stream, size_t distance);
/** @return false if the events were cut or damaged, which it prints. */
bool stream_close(struct stream *stream);
