/* From OTF2's records of MPI to events. It is a part of records.c, which inlines all of it. */
#pragma once

#include "otf2/take.h"

static inline uint32_t own_rank_index(const struct batch *batch)
{
	return process_of(batch->trace, batch->location)->rank_index;
}

static inline const struct rank_group *peers_in(const struct batch *batch,
						const struct communicator *communicator)
{
	const struct rank_group *groups = communicator->groups;
	for (uint32_t i = 0; groups[1].size && i < groups[0].size; i++) {
		if (groups[0].members[i] == own_rank_index(batch))
			return &groups[1];
	}
	return &groups[0];
}

/** From a rank in a communicator to an index into the trace's ranks, or NONE. */
static inline uint32_t peer_index(const struct batch *batch, uint32_t communicator, uint32_t rank)
{
	if (communicator == NONE || rank >= OTF2_COLLECTIVE_ROOT_THIS_GROUP)
		return NONE;
	const struct rank_group *group =
		peers_in(batch, &batch->trace->communicators.items[communicator]);
	uint32_t index = group->has_global_ranks ? rank : NONE;
	if (group->is_self)
		index = own_rank_index(batch);
	else if (!group->has_global_ranks && rank < group->size)
		index = group->members[rank];
	return index < batch->trace->ranks.count ? index : NONE;
}

/** Other tools record every event, so counting them gives their numbers. */
static inline void add_numbered(struct batch *batch, OTF2_AttributeList *attributes,
				struct event *event)
{
	OTF2_AttributeRef attribute = batch->trace->references->sequence_attribute;
	if (attribute != OTF2_UNDEFINED_ATTRIBUTE) {
		take_attribute(attributes, attribute, &event->sequence);
	} else {
		uint64_t side = (uint64_t)event->kind << 32 |
				(event->kind == EVENT_COLLECTIVE ? 0 : event->peer);
		uint64_t count = hash_map_get(&batch->sequences, message_key(event), side);
		hash_map_put(&batch->sequences, message_key(event), side, count + 1);
		event->sequence = (uint32_t)count;
	}
	batch_add(batch, event);
}

static inline void add_message(struct batch *batch, OTF2_AttributeList *attributes,
			       struct event *event)
{
	event->id = find(batch, DEFINED_COMMUNICATOR, event->id);
	event->peer = peer_index(batch, event->id, event->peer);
	if (event->tag == UNPAIRED_SEND_TAG || event->tag == UNPAIRED_RECEIVE_TAG)
		event->mode = MESSAGE_UNPAIRED;
	take_attribute(attributes, batch->trace->references->unpaired.tag, &event->tag);
	add_numbered(batch, attributes, event);
}

TAKE(MpiSend, uint32_t peer, OTF2_CommRef comm, uint32_t tag, uint64_t bytes)
{
	add_message(batch, attributes,
		    EVENT(SEND, .id = comm, .peer = peer, .tag = tag, .bytes = bytes));
}

TAKE(MpiRecv, uint32_t peer, OTF2_CommRef comm, uint32_t tag, uint64_t bytes)
{
	add_message(batch, attributes,
		    EVENT(RECEIVE, .id = comm, .peer = peer, .tag = tag, .bytes = bytes));
}

TAKE(MpiIsend, uint32_t peer, OTF2_CommRef comm, uint32_t tag, uint64_t bytes, uint64_t id)
{
	add_message(
		batch, attributes,
		EVENT(SEND, .id = comm, .peer = peer, .tag = tag, .bytes = bytes, .match = id + 1));
}

TAKE(MpiIrecv, uint32_t peer, OTF2_CommRef comm, uint32_t tag, uint64_t bytes, uint64_t id)
{
	add_message(batch, attributes,
		    EVENT(RECEIVE, .id = comm, .peer = peer, .tag = tag, .bytes = bytes,
			  .match = id + 1));
}

static inline void add_collective(struct batch *batch, OTF2_AttributeList *attributes,
				  struct event *event)
{
	const struct unpaired_references *unpaired = &batch->trace->references->unpaired;
	take_attribute(attributes, unpaired->communicator, &event->id);
	take_attribute(attributes, unpaired->root, &event->peer);
	event->id = find(batch, DEFINED_COMMUNICATOR, event->id);
	event->peer = peer_index(batch, event->id, event->peer);
	add_numbered(batch, attributes, event);
}

TAKE(MpiCollectiveEnd, OTF2_CollectiveOp operation, OTF2_CommRef comm, uint32_t root, uint64_t sent,
     uint64_t received)
{
	add_collective(batch, attributes,
		       EVENT(COLLECTIVE, .id = comm, .peer = root, .mode = operation,
			     .bytes = max_u64(sent, received)));
}

TAKE(NonBlockingCollectiveComplete, OTF2_CollectiveOp operation, OTF2_CommRef comm, uint32_t root,
     uint64_t sent, uint64_t received, uint64_t id)
{
	add_collective(batch, attributes,
		       EVENT(COLLECTIVE, .id = comm, .peer = root, .mode = operation,
			     .bytes = max_u64(sent, received), .match = id + 1));
}

TAKE(MpiCollectiveBegin)
{
	batch_add(batch, EVENT(REQUEST_BEGIN, .peer = NONE));
}

TAKE(NonBlockingCollectiveRequest, uint64_t id)
{
	batch_add(batch, EVENT(REQUEST_BEGIN, .peer = NONE, .match = id + 1));
}

TAKE(MpiIrecvRequest, uint64_t id)
{
	batch_add(batch, EVENT(REQUEST_BEGIN, .peer = NONE, .match = id + 1));
}

TAKE(MpiIsendComplete, uint64_t id)
{
	batch_add(batch, EVENT(REQUEST_END, .peer = NONE, .match = id + 1));
}

TAKE(MpiRequestCancelled, uint64_t id)
{
	batch_add(batch, EVENT(REQUEST_END, .peer = NONE, .match = id + 1));
}

TAKE(RmaPut, OTF2_RmaWinRef window, uint32_t peer, uint64_t bytes, uint64_t id)
{
	batch_add(batch, EVENT(REMOTE_ACCESS, .peer = NONE, .bytes = bytes));
}

TAKE(RmaGet, OTF2_RmaWinRef window, uint32_t peer, uint64_t bytes, uint64_t id)
{
	batch_add(batch, EVENT(REMOTE_ACCESS, .peer = NONE, .bytes = bytes));
}

TAKE(RmaAtomic, OTF2_RmaWinRef window, uint32_t peer, OTF2_RmaAtomicType type, uint64_t sent,
     uint64_t received, uint64_t id)
{
	batch_add(batch, EVENT(REMOTE_ACCESS, .peer = NONE, .bytes = sent + received));
}

TAKE(RmaCollectiveEnd, OTF2_CollectiveOp operation, OTF2_RmaSyncLevel level, OTF2_RmaWinRef window,
     uint32_t root, uint64_t sent, uint64_t received)
{
	add_numbered(batch, attributes,
		     EVENT(COLLECTIVE, .id = find(batch, DEFINED_WINDOW, window), .peer = NONE,
			   .mode = WINDOW_FENCE));
}
