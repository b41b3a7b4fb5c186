#include "writer/drain/core/metrics.h"

#include "writer/drain/core/locations.h"
#include "writer/drain/core/timeline.h"

void metric_add_member(struct drain_state *state, uint32_t metric,
		       const struct metric_member *member)
{
	const char *unit = member->unit ? member->unit : "";
	const char *description = member->description ? member->description : "";
	AUTO_FREE char *text = xasprintf("%s%c%s%c%s", member->name, 0, unit, 0, description);
	spool_define(state->defs.spool, SPOOL_MEMBER,
		     FIELDS(metric, member->mode, member->type, member->binary,
			    (uint64_t)(int64_t)member->exponent),
		     text, strlen(member->name) + strlen(unit) + strlen(description) + 2);
}

uint32_t metric_define(struct drain_state *state, const struct metric_member *members, size_t count)
{
	uint32_t id = ++state->defs.metric_count;
	for (size_t i = 0; i < count; i++)
		metric_add_member(state, id, &members[i]);
	return id;
}

uint32_t metric_define_scoped(struct drain_state *state, uint32_t metric, uint32_t location,
			      enum metric_scope scope, uint32_t number)
{
	uint32_t id = ++state->defs.metric_count;
	spool_define(state->defs.spool, SPOOL_SCOPED_METRIC,
		     FIELDS(id, metric, location, scope, number), NULL, 0);
	return id;
}

void metric_write(struct spool_stream *stream, uint32_t metric, uint64_t time,
		  const union metric_value *values, size_t count)
{
	if (!stream)
		return;
	for (size_t i = 0; i + 1 < count; i++)
		spool_event(stream, SPOOL_VALUE, time, &values[i].count);
	spool_event(stream, SPOOL_READING, time, FIELDS(metric, values[count - 1].count));
}

void metric_write_on_thread(struct thread *thread, uint32_t metric, uint64_t time,
			    const union metric_value *values, size_t count)
{
	for (size_t i = 0; i + 1 < count; i++)
		timeline_event(thread, SPOOL_VALUE, time, &values[i].count);
	timeline_event(thread, SPOOL_READING, time, FIELDS(metric, values[count - 1].count));
}

void metric_write_for_thread(struct thread *thread, uint32_t metric, uint64_t time,
			     const union metric_value *values, size_t count)
{
	if (!thread->stream)
		return;
	if (!thread->metric_stream) {
		AUTO_FREE char *name =
			xasprintf("metrics " THREAD_LOCATION_INFIX "%d", thread->tid);
		thread->metric_stream =
			location_open(thread->state, LOCATION_METRICS, thread->process->id, name);
	}
	metric_write(thread->metric_stream, metric, time, values, count);
}
