#include "writer/drain/core/metrics.h"

#include "writer/drain/core/locations.h"
#include "writer/drain/core/timeline.h"

#include <inttypes.h>

/** A series may have so many readings for each event that a site may have. */
#define READINGS_PER_EVENT 4

struct member_kind {
	enum metric_mode mode;
	enum metric_type type;
};

typedef ARRAY(struct member_kind) member_kinds;

/** The readings of one metric on one location. */
struct series {
	struct series *next; /**< Of the same location. */
	uint32_t metric;
	uint64_t readings, written_at, held_at; /**< The last is 0 unless values are held back. */
	size_t count;
	union metric_value held[];
};

struct metrics {
	ARRAY(member_kinds) kinds; /**< By metric. */
	struct hash_map
		series; /**< By location and metric; with the metric 0, the location's first. */
	uint64_t joined;
};

void metrics_init(struct drain_state *state)
{
	state->metrics = xcalloc(1, sizeof(*state->metrics));
}

void metrics_deinit(struct drain_state *state)
{
	struct metrics *metrics = state->metrics;
	if (metrics->joined)
		defs_note(&state->defs,
			  "%" PRIu64 " readings of busy metrics were joined with the next; "
			  "--detail full keeps each",
			  metrics->joined);
	array_for_each (kinds, &metrics->kinds)
		array_free(kinds);
	array_free(&metrics->kinds);
	hash_map_free(&metrics->series);
	free(metrics);
}

static member_kinds *kinds_of(struct drain_state *state, uint32_t metric)
{
	array_cover(&state->metrics->kinds, metric);
	return &state->metrics->kinds.items[metric];
}

void metric_add_member(struct drain_state *state, uint32_t metric,
		       const struct metric_member *member)
{
	member_kinds *kinds = kinds_of(state, metric);
	array_append(kinds, (struct member_kind){ member->mode, member->type });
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
	member_kinds *own = kinds_of(state, id);
	array_for_each (kind, kinds_of(state, metric))
		array_append(own, *kind);
	spool_define(state->defs.spool, SPOOL_SCOPED_METRIC,
		     FIELDS(id, metric, location, scope, number), NULL, 0);
	return id;
}

/** @param location Its stream, or the thread for the thread's own. */
static struct series *series_of(struct drain_state *state, const void *location, uint32_t metric,
				size_t count)
{
	struct hash_map *all = &state->metrics->series;
	struct series *series = hash_map_get_pointer(all, (uintptr_t)location, metric);
	if (series)
		return series;
	series = xcalloc(1, sizeof(*series) + count * sizeof(*series->held));
	series->next = hash_map_get_pointer(all, (uintptr_t)location, 0);
	series->metric = metric;
	series->count = count;
	hash_map_put(all, (uintptr_t)location, 0, (uintptr_t)series);
	hash_map_put(all, (uintptr_t)location, metric, (uintptr_t)series);
	return series;
}

/** Increases add up, and rates keep their mean. Of any other value, the latest stays. */
static union metric_value join(struct member_kind kind, union metric_value held,
			       union metric_value next, double held_share)
{
	bool is_increase =
		kind.mode == METRIC_ACCUMULATED_LAST || kind.mode == METRIC_ACCUMULATED_NEXT;
	if (is_increase && kind.type == METRIC_DOUBLE)
		next.real += held.real;
	else if (is_increase)
		next.count += held.count;
	else if (kind.mode == METRIC_ABSOLUTE_LAST && kind.type == METRIC_DOUBLE)
		next.real += (held.real - next.real) * held_share;
	return next;
}

/** @return The values to write now, or NULL if they are held back. */
static const union metric_value *take_reading(struct drain_state *state, const void *location,
					      uint32_t metric, uint64_t time,
					      const union metric_value *values, size_t count)
{
	const member_kinds *kinds = kinds_of(state, metric);
	if (!budget_is_limited(&state->budget) || count != kinds->count)
		return values;
	struct series *series = series_of(state, location, metric, count);
	time = max_u64(time, max_u64(series->held_at, series->written_at + 1));
	double held_share = (double)(series->held_at - series->written_at) /
			    (double)(time - series->written_at);
	for (size_t i = 0; i < count; i++)
		series->held[i] = series->held_at ? join(kinds->items[i], series->held[i],
							 values[i], held_share)
						  : values[i];
	state->metrics->joined += series->held_at != 0;
	series->readings++;
	bool is_too_soon =
		time - series->written_at < state->budget.event_cost / READINGS_PER_EVENT;
	if (is_too_soon &&
	    budget_is_past_first(&state->budget, READINGS_PER_EVENT * series->readings)) {
		series->held_at = time;
		return NULL;
	}
	series->held_at = 0;
	series->written_at = time;
	return series->held;
}

/** @param thread NULL for a location that has only readings. */
static void write_values(struct thread *thread, struct spool_stream *stream, uint32_t metric,
			 uint64_t time, const union metric_value *values, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		bool is_last = i + 1 == count;
		enum spool_kind kind = is_last ? SPOOL_READING : SPOOL_VALUE;
		uint64_t fields[] = { is_last ? metric : values[i].count, values[i].count };
		if (thread)
			timeline_event(thread, kind, time, fields);
		else
			spool_event(stream, kind, time, fields);
	}
}

static void end_series(struct drain_state *state, struct thread *thread,
		       struct spool_stream *stream)
{
	struct hash_map *all = &state->metrics->series;
	uintptr_t location = thread ? (uintptr_t)thread : (uintptr_t)stream;
	struct series *series = hash_map_get_pointer(all, location, 0);
	if (series)
		hash_map_remove(all, location, 0);
	while (series) {
		struct series *next = series->next;
		if (series->held_at)
			write_values(thread, stream, series->metric, series->held_at, series->held,
				     series->count);
		hash_map_remove(all, location, series->metric);
		free(series);
		series = next;
	}
}

void metric_stream_close(struct drain_state *state, struct spool_stream *stream)
{
	if (stream)
		end_series(state, NULL, stream);
	spool_stream_close(stream);
}

void metrics_end_thread(struct thread *thread)
{
	end_series(thread->state, thread, NULL);
	metric_stream_close(thread->state, thread->metric_stream);
}

void metric_write(struct drain_state *state, struct spool_stream *stream, uint32_t metric,
		  uint64_t time, const union metric_value *values, size_t count)
{
	values = stream ? take_reading(state, stream, metric, time, values, count) : NULL;
	if (values)
		write_values(NULL, stream, metric, time, values, count);
}

void metric_write_on_thread(struct thread *thread, uint32_t metric, uint64_t time,
			    const union metric_value *values, size_t count)
{
	if (thread->stream)
		values = take_reading(thread->state, thread, metric, time, values, count);
	if (values)
		write_values(thread, NULL, metric, time, values, count);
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
	metric_write(thread->state, thread->metric_stream, metric, time, values, count);
}
