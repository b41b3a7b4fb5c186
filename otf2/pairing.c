#include "otf2/pairing.h"

/** Who has to wait for whom. */
enum role {
	CAUSES = 1 << 0, /**< A send, or a begin that the others need. */
	FOLLOWS = 1 << 1,
};

/** One rank's part in a message or an operation. */
struct part {
	uint32_t sequence, clock;
	uint32_t begin, end; /**< Indices of its points. The first may be NONE. */
	uint8_t role;
};

/** The messages that are numbered together, or the operations of a communicator. */
struct channel {
	ARRAY(struct part) parts;
	uint32_t expected; /**< How many of its ranks the traces hold. */
	bool is_collective;
};

static bool has_rank(const struct pairing *pairing, uint32_t rank)
{
	return rank < pairing->has_rank.count && pairing->has_rank.items[rank];
}

static uint32_t count_present(const struct pairing *pairing, const struct rank_group *group)
{
	uint32_t count = 0;
	for (uint32_t i = 0; i < group->size; i++)
		count += has_rank(pairing, group->members[i]);
	return count;
}

/** @return NULL if the event has no partner in any trace. */
static struct channel *channel_of(struct pairing *pairing, const struct trace *trace,
				  const struct event *event, uint32_t number)
{
	bool is_collective = event->kind == EVENT_COLLECTIVE;
	uint64_t own = process_of(trace, event->location)->rank_index;
	if (number == NONE || own == NONE || (!is_collective && !has_rank(pairing, event->peer)))
		return NULL;
	const struct communicator *communicator = &trace->communicators.items[event->id];
	if (is_collective && communicator->groups[0].is_self)
		return NULL;
	uint64_t key = message_key(&(struct event){ .id = number, .tag = event->tag });
	uint64_t ranks = event->kind == EVENT_SEND ? own << 32 | event->peer
						   : (uint64_t)event->peer << 32 | own;
	ranks = is_collective ? UINT64_MAX : ranks;
	struct channel *channel = hash_map_get_pointer(&pairing->channels, key, ranks);
	if (!channel) {
		channel = xcalloc(1, sizeof(*channel));
		channel->is_collective = is_collective;
		channel->expected =
			is_collective ? count_present(pairing, &communicator->groups[0]) +
						count_present(pairing, &communicator->groups[1])
				      : 2;
		hash_map_put(&pairing->channels, key, ranks, (uintptr_t)channel);
	}
	return channel;
}

/** Only data, or a barrier, makes a rank wait for certain. */
static uint8_t role_in_collective(const struct trace *trace, const struct event *event)
{
	bool is_root = event->peer == process_of(trace, event->location)->rank_index;
	if (trace->communicators.items[event->id].is_inter ||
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

void pairing_add(struct pairing *pairing, const struct trace *trace, const struct event *event,
		 struct common_terms terms)
{
	__auto_type points = &pairing->clocks.items[terms.clock].points;
	uint32_t index = (uint32_t)points->count;
	bool is_end = event->kind != EVENT_REQUEST_BEGIN;
	array_append(points, (struct mpi_point){ .time = terms.time,
						 .group = NONE,
						 .location = event->location & 0xfffffff,
						 .is_sink = is_end && event->kind != EVENT_SEND,
						 .is_end = is_end });
	/* A request belongs to its process, and a blocking call to its thread. */
	uint64_t owner =
		(uint64_t)terms.clock << 32 |
		(event->match ? trace->locations.items[event->location].process : event->location);
	if (!is_end) {
		hash_map_put(&pairing->begins, owner, event->match, index + UINT64_C(1));
		return;
	}
	struct part part = { .sequence = event->sequence,
			     .clock = terms.clock,
			     .begin = index,
			     .end = index,
			     .role = CAUSES };
	if (event->kind != EVENT_SEND) {
		part.begin = (uint32_t)hash_map_get(&pairing->begins, owner, event->match) - 1;
		part.role = FOLLOWS;
		hash_map_remove(&pairing->begins, owner, event->match);
	}
	struct channel *channel = channel_of(pairing, trace, event, terms.communicator);
	if (!channel)
		return;
	if (channel->is_collective)
		part.role = role_in_collective(trace, event);
	array_append(&channel->parts, part);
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
		struct mpi_point *points = pairing->clocks.items[part->clock].points.items;
		points[part->end].is_unpaired = is_unpaired;
		if (part->role & CAUSES && part->begin != NONE)
			points[part->begin].group = group;
		if (part->role & FOLLOWS)
			points[part->end].group = group;
	}
}

/** Without some sends, counting would pair a receive with a later message, and move a clock. */
static bool lacks_causes(const struct channel *channel)
{
	size_t receives = 0;
	array_for_each (part, &channel->parts)
		receives += part->role == FOLLOWS;
	return channel->is_collective ? channel->parts.count % max_u64(channel->expected, 1)
				      : 2 * receives > channel->parts.count;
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

void pairing_solve(struct pairing *pairing)
{
	hash_map_for_each_pointer (struct channel, channel, &pairing->channels) {
		if (!pairing->is_counted || !lacks_causes(channel))
			pair_channel(pairing, channel);
		array_free(&channel->parts);
		free(channel);
	}
	hash_map_free(&pairing->channels);
	if (pairing->group_count)
		correct_clocks(pairing->clocks.items, pairing->clocks.count, pairing->group_count);
}

void pairing_free(struct pairing *pairing)
{
	array_for_each (clock, &pairing->clocks)
		array_free(&clock->points);
	array_free(&pairing->clocks);
	array_free(&pairing->has_rank);
	hash_map_free(&pairing->begins);
}
