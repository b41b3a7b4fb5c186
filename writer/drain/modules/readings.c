#include "writer/drain/modules/readings.h"

#include "writer/drain/core/hooks.h"
#include "writer/drain/core/locations.h"
#include "writer/drain/core/metrics.h"

struct reading_location {
	uint32_t id;
	struct spool_stream *stream;
};

/** By the sink's ids, what the spool calls the same things. */
struct readings_run {
	ARRAY(struct reading_location) locations;
	ARRAY(uint32_t) metrics;
};

static uint32_t *metric_of(struct drain_state *state, uint64_t id)
{
	array_cover(&state->readings->metrics, id);
	return &state->readings->metrics.items[id];
}

uint32_t readings_metric(struct drain_state *state, uint32_t id)
{
	return *metric_of(state, id);
}

static struct reading_location *location_of(struct drain_state *state, uint32_t id)
{
	array_cover(&state->readings->locations, id);
	return &state->readings->locations.items[id];
}

static void define_location(struct drain_state *state, const struct observation *seen)
{
	struct reading_location *location = location_of(state, seen->collected.id);
	location->stream =
		location_open(state, LOCATION_METRICS, MACHINE_GROUP, (const char *)seen->data);
	location->id = state->defs.location_count;
}

static void define_member(struct drain_state *state, const struct observation *seen)
{
	const struct metric_member *member = (const void *)seen->data;
	uint32_t *metric = metric_of(state, seen->collected.id);
	if (*metric)
		metric_add_member(state, *metric, member);
	else
		*metric = metric_define(state, member, 1);
}

static void define_scope(struct drain_state *state, const struct observation *seen)
{
	uint32_t metric =
		metric_define_scoped(state, *metric_of(state, seen->data[0]),
				     location_of(state, seen->collected.location)->id,
				     (enum metric_scope)seen->data[1], (uint32_t)seen->data[2]);
	*metric_of(state, seen->collected.id) = metric;
}

static void write_reading(struct drain_state *state, const struct observation *seen)
{
	if (seen->time >= state->setup.window_start)
		metric_write(state, location_of(state, seen->collected.location)->stream,
			     *metric_of(state, seen->collected.id), seen->time,
			     (const union metric_value *)seen->data, seen->collected.count);
}

static void finish(struct drain_state *state)
{
	array_for_each (location, &state->readings->locations)
		metric_stream_close(state, location->stream);
	array_free(&state->readings->locations);
	array_free(&state->readings->metrics);
}

const struct drain_module readings_drain_module = {
	.run_size = sizeof(struct readings_run),
	.observations[OBSERVED_LOCATION] = define_location,
	.observations[OBSERVED_MEMBER] = define_member,
	.observations[OBSERVED_SCOPE] = define_scope,
	.observations[OBSERVED_READING] = write_reading,
	.finish = finish,
};
