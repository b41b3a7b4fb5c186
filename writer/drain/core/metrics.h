/* Metrics, and the locations that hold readings apart from a thread's own events. */
#pragma once

#include "protocol/metric.h"
#include "writer/drain/core/state.h"

void metrics_init(struct drain_state *state);
/** All streams with readings must be closed. */
void metrics_deinit(struct drain_state *state);

/** One metric serves any number of locations. @param count From 1 to MAX_METRIC_MEMBERS. */
uint32_t metric_define(struct drain_state *state, const struct metric_member *members,
		       size_t count);
/** Only before its first reading. */
void metric_add_member(struct drain_state *state, uint32_t metric,
		       const struct metric_member *member);
/** The same metric as one location measures it for a part of the machine. */
uint32_t metric_define_scoped(struct drain_state *state, uint32_t metric, uint32_t location,
			      enum metric_scope scope, uint32_t number);

/**
 * In a long series, a reading that follows too soon is joined with the next one.
 *
 * @param stream NULL writes nothing.
 * @param count That of the metric's members.
 */
void metric_write(struct drain_state *state, struct spool_stream *stream, uint32_t metric,
		  uint64_t time, const union metric_value *values, size_t count);
/** On the thread's own location, in order with its regions. */
void metric_write_on_thread(struct thread *thread, uint32_t metric, uint64_t time,
			    const union metric_value *values, size_t count);
/** On `metrics for thread T`, which is made at its first reading and ends with the thread. */
void metric_write_for_thread(struct thread *thread, uint32_t metric, uint64_t time,
			     const union metric_value *values, size_t count);
/** Writes the readings that are held back, and closes the stream. Accepts NULL. */
void metric_stream_close(struct drain_state *state, struct spool_stream *stream);
/** The same for a thread, whose own stream stays open. */
void metrics_end_thread(struct thread *thread);
