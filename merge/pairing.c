/* Finds the send of each receive, and the members of each collective operation, in all inputs. */
#include "merge/causality.h"
#include "otf2/reader.h"
#include "otf2/stream.h"

/** Who has to wait for whom. */
enum role {
	CAUSES = 1 << 0, /**< A send, or a begin that the others need. */
	FOLLOWS = 1 << 1,
};

/** One rank's part in a message or an operation. */
struct part {
	uint32_t sequence, input;
	uint32_t begin, end; /**< Indices of its points. The first may be NONE. */
	uint8_t role;
};

/** The messages that are numbered together, or the operations of a communicator. */
struct channel {
	ARRAY(struct part) parts;
	uint32_t expected; /**< How many of its ranks the inputs hold. */
	bool is_collective;
};

struct pairing {
	struct merge *merge;
	mpi_points *points; /**< By input. */
	struct hash_map channels;
	uint32_t group_count;
};

struct input_reading {
	struct pairing *pairing;
	uint32_t input;
	const struct trace *trace;
	struct hash_map begins; /**< Indices of points plus 1: by request, or else by location. */
};

static bool is_merged(const struct merge *merge, uint32_t rank)
{
	return rank < merge->rank_locations.count &&
	       merge->rank_locations.items[rank] != OTF2_UNDEFINED_LOCATION;
}

static uint32_t count_merged(const struct merge *merge, const struct rank_group *group)
{
	uint32_t count = 0;
	for (uint32_t i = 0; i < group->size; i++)
		count += is_merged(merge, group->members[i]);
	return count;
}

/** @return NULL if the event has no partner in any input. */
static struct channel *channel_of(const struct input_reading *reading, const struct event *event)
{
	struct pairing *pairing = reading->pairing;
	bool is_collective = event->kind == EVENT_COLLECTIVE;
	uint64_t own = process_of(reading->trace, event->location)->rank_index;
	if (event->id == NONE || own == NONE ||
	    (!is_collective && !is_merged(pairing->merge, event->peer)))
		return NULL;
	const struct communicator *communicator = &reading->trace->communicators.items[event->id];
	uint64_t reference = communicator->reference;
	if (!input_translate(&pairing->merge->inputs.items[reading->input], COMMUNICATOR,
			     &reference) ||
	    (is_collective && communicator->groups[0].is_self))
		return NULL;
	uint64_t key = message_key(&(struct event){ .id = (uint32_t)reference, .tag = event->tag });
	uint64_t ranks = event->kind == EVENT_SEND ? own << 32 | event->peer
						   : (uint64_t)event->peer << 32 | own;
	ranks = is_collective ? UINT64_MAX : ranks;
	struct channel *channel = hash_map_get_pointer(&pairing->channels, key, ranks);
	if (!channel) {
		channel = xcalloc(1, sizeof(*channel));
		channel->is_collective = is_collective;
		channel->expected =
			is_collective ? count_merged(pairing->merge, &communicator->groups[0]) : 2;
		hash_map_put(&pairing->channels, key, ranks, (uintptr_t)channel);
	}
	return channel;
}

/** Only data, or a barrier, makes a rank wait for certain. */
static uint8_t role_in_collective(const struct input_reading *reading, const struct event *event)
{
	bool is_root = event->peer == process_of(reading->trace, event->location)->rank_index;
	if (reading->trace->communicators.items[event->id].is_inter ||
	    (!event->bytes && event->mode != OTF2_COLLECTIVE_OP_BARRIER))
		return 0;
	switch (event->mode) {
	case OTF2_COLLECTIVE_OP_BARRIER:
	case OTF2_COLLECTIVE_OP_ALLGATHER:
	case OTF2_COLLECTIVE_OP_ALLTOALL:
	case OTF2_COLLECTIVE_OP_ALLREDUCE:
	case OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK:
		return CAUSES | FOLLOWS;
	case OTF2_COLLECTIVE_OP_BCAST:
	case OTF2_COLLECTIVE_OP_SCATTER:
	case OTF2_COLLECTIVE_OP_SCATTERV:
		return is_root ? CAUSES : FOLLOWS;
	case OTF2_COLLECTIVE_OP_GATHER:
	case OTF2_COLLECTIVE_OP_GATHERV:
	case OTF2_COLLECTIVE_OP_REDUCE:
		return is_root ? FOLLOWS : CAUSES;
	default:
		return 0;
	}
}

static void take_event(struct input_reading *reading, const struct event *event, uint64_t time)
{
	mpi_points *points = &reading->pairing->points[reading->input];
	uint32_t index = (uint32_t)points->count;
	bool is_end = event->kind != EVENT_REQUEST_BEGIN;
	array_append(points, (struct mpi_point){ .time = time,
						 .group = NONE,
						 .location = event->location & 0xfffffff,
						 .is_sink = is_end && event->kind != EVENT_SEND,
						 .is_end = is_end });
	uint64_t owner = event->match ? reading->trace->locations.items[event->location].process
				      : event->location;
	if (!is_end) {
		hash_map_put(&reading->begins, owner, event->match, index + UINT64_C(1));
		return;
	}
	struct part part = { .sequence = event->sequence,
			     .input = reading->input,
			     .begin = index,
			     .end = index,
			     .role = CAUSES };
	if (event->kind != EVENT_SEND) {
		part.begin = (uint32_t)hash_map_get(&reading->begins, owner, event->match) - 1;
		part.role = FOLLOWS;
		hash_map_remove(&reading->begins, owner, event->match);
	}
	struct channel *channel = channel_of(reading, event);
	if (!channel)
		return;
	if (channel->is_collective)
		part.role = role_in_collective(reading, event);
	array_append(&channel->parts, part);
}

static bool is_point(const struct event *event)
{
	if (event->kind == EVENT_COLLECTIVE)
		return event->mode != WINDOW_FENCE;
	return event->kind == EVENT_SEND || event->kind == EVENT_RECEIVE ||
	       event->kind == EVENT_REQUEST_BEGIN;
}

static bool read_input(struct pairing *pairing, uint32_t index)
{
	struct input *input = &pairing->merge->inputs.items[index];
	struct trace *trace = trace_open(input->anchor.items);
	if (!trace)
		return false;
	array_append(&input->mpi_references, trace_unpaired_references(trace));
	struct input_reading reading = { .pairing = pairing, .input = index, .trace = trace };
	struct stream *stream = stream_open(trace, &WHOLE_TRACE);
	struct clock_cursor cursor = { 0 };
	for (const struct event *event; (event = stream_next(stream));) {
		if (is_point(event))
			take_event(&reading, event,
				   merged_time(input, &cursor, input->start + event->time));
	}
	bool is_whole = stream_close(stream);
	hash_map_free(&reading.begins);
	trace_close(trace);
	return is_whole;
}

static int by_sequence(const void *left, const void *right)
{
	const struct part *a = left, *b = right;
	return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

/** Joins the parts of one message or operation. */
static void make_group(struct pairing *pairing, const struct part *parts, size_t count,
		       bool is_unpaired)
{
	uint32_t group = count > 1 ? pairing->group_count++ : NONE;
	for (const struct part *part = parts; part < parts + count; part++) {
		struct mpi_point *points = pairing->points[part->input].items;
		points[part->end].is_unpaired = is_unpaired;
		if (part->role & CAUSES && part->begin != NONE)
			points[part->begin].group = group;
		if (part->role & FOLLOWS)
			points[part->end].group = group;
	}
}

static void pair_channel(struct pairing *pairing, struct channel *channel)
{
	struct part *parts = channel->parts.items;
	qsort(parts, channel->parts.count, sizeof(*parts), by_sequence);
	/* Sends after the last receive mislead nobody, and may be what a hung job is about. */
	bool has_receive = channel->is_collective;
	for (size_t end = channel->parts.count, first; end; end = first) {
		for (first = end; first && parts[first - 1].sequence == parts[end - 1].sequence;
		     first--)
			has_receive |= parts[first - 1].role == FOLLOWS;
		make_group(pairing, parts + first, end - first,
			   has_receive && end - first != channel->expected);
	}
}

/** The events are copied one location after another. */
static void list_unpaired(struct input *input, const mpi_points *points)
{
	AUTO_FREE size_t *next = xcalloc(input->locations.count + 1, sizeof(*next));
	array_for_each (point, points)
		next[point->location + 1] += point->is_end;
	for (size_t i = 0; i < input->locations.count; i++)
		next[i + 1] += next[i];
	if (next[input->locations.count])
		array_cover(&input->unpaired, next[input->locations.count] - 1);
	array_for_each (point, points) {
		if (point->is_end)
			input->unpaired.items[next[point->location]++] = point->is_unpaired;
	}
}

bool pair_events(struct merge *merge)
{
	struct pairing pairing = { .merge = merge,
				   .points = xcalloc(merge->inputs.count, sizeof(mpi_points)) };
	bool is_usable = true;
	for (uint32_t i = 0; i < merge->inputs.count && is_usable; i++)
		is_usable = !merge->inputs.items[i].has_mpi || read_input(&pairing, i);
	hash_map_for_each_pointer (struct channel, channel, &pairing.channels) {
		pair_channel(&pairing, channel);
		array_free(&channel->parts);
		free(channel);
	}
	hash_map_free(&pairing.channels);
	if (is_usable && pairing.group_count)
		correct_clocks(merge, pairing.points, pairing.group_count);
	for (size_t i = 0; i < merge->inputs.count; i++) {
		list_unpaired(&merge->inputs.items[i], &pairing.points[i]);
		array_free(&pairing.points[i]);
	}
	free(pairing.points);
	return is_usable;
}
