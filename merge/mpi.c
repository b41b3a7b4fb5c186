/* Reads the inputs' MPI events before they are copied, to pair them and to correct the clocks. */
#include "merge/merge.h"
#include "otf2/pairing.h"
#include "otf2/reader.h"
#include "otf2/stream.h"

#define NOTABLE_SHIFT NS_PER_MS

static uint32_t merged_communicator(const struct input *input, const struct trace *trace,
				    const struct event *event)
{
	if (event->kind == EVENT_REQUEST_BEGIN || event->id == NONE)
		return NONE;
	uint64_t reference = trace->communicators.items[event->id].reference;
	return input_translate(input, COMMUNICATOR, &reference) ? (uint32_t)reference : NONE;
}

static bool read_input(struct pairing *pairing, struct input *input, uint32_t clock)
{
	struct trace *trace = trace_open(input->anchor.items);
	if (!trace)
		return false;
	array_append(&input->mpi_references, trace_unpaired_references(trace));
	struct stream *stream = stream_open(trace, &WHOLE_TRACE);
	struct clock_cursor cursor = { 0 };
	for (const struct event *event; (event = stream_next(stream));) {
		if (is_for_pairing(event))
			pairing_add(
				pairing, trace, event,
				(struct common_terms){
					.clock = clock,
					.communicator = merged_communicator(input, trace, event),
					.time = merged_time(input, &cursor,
							    input->start + event->time) });
	}
	bool is_whole = stream_close(stream);
	trace_close(trace);
	return is_whole;
}

/** The events are copied one location after another. */
static void list_unpaired(struct input *input, const struct event_clock *clock)
{
	AUTO_FREE size_t *next = xcalloc(input->locations.count + 1, sizeof(*next));
	array_for_each (point, &clock->points)
		next[point->location + 1] += point->is_end;
	for (size_t i = 0; i < input->locations.count; i++)
		next[i + 1] += next[i];
	if (next[input->locations.count])
		array_cover(&input->unpaired, next[input->locations.count] - 1);
	array_for_each (point, &clock->points) {
		if (point->is_end)
			input->unpaired.items[next[point->location]++] = point->is_unpaired;
	}
}

static void add_clocks(struct pairing *pairing, const struct merge *merge)
{
	struct string_set hosts = { 0 };
	array_for_each (input, &merge->inputs) {
		const char *host = input_property(input, PROPERTY_HOST);
		host = host ? host : input->name;
		array_append(
			&pairing->clocks,
			(struct event_clock){ .host = string_set_add(&hosts, host, strlen(host)) });
	}
	string_set_free(&hosts);
	array_for_each (location, &merge->rank_locations)
		array_append(&pairing->has_rank, *location != OTF2_UNDEFINED_LOCATION);
}

bool pair_events(struct merge *merge)
{
	struct pairing pairing = { 0 };
	add_clocks(&pairing, merge);
	bool is_usable = true;
	for (uint32_t i = 0; i < merge->inputs.count && is_usable; i++)
		is_usable = !merge->inputs.items[i].has_mpi ||
			    read_input(&pairing, &merge->inputs.items[i], i);
	pairing_solve(&pairing);
	array_for_each (clock, &pairing.clocks) {
		struct input *input = &merge->inputs.items[clock - pairing.clocks.items];
		list_unpaired(input, clock);
		input->correction = clock->correction;
		if (clock->shift >= NOTABLE_SHIFT)
			append_text(&input->notes, "\n",
				    "the clock was moved forward by a millisecond or more, as "
				    "messages would otherwise arrive before they were sent");
	}
	pairing_free(&pairing);
	return is_usable;
}
