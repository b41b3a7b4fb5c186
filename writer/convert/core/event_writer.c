#include "writer/convert/core/event_writer.h"

static const struct context *context_at(const struct event_writer *writer, uint32_t context)
{
	return &writer->trace->contexts.items[context];
}

/** A context contains itself. */
static bool contains(const struct context *outer, const struct context *inner)
{
	return inner->order - outer->order < outer->subtree_size;
}

uint32_t context_of(const struct event_writer *writer, uint64_t node_id)
{
	uint32_t node = id_map_get(&writer->trace->node_ids, node_id);
	return node == NONE ? NONE : writer->trace->nodes.items[node].context;
}

static uint32_t innermost(const struct event_writer *writer)
{
	return writer->entered.items[writer->entered.count - 1];
}

static void leave_innermost(struct event_writer *writer)
{
	uint32_t context = innermost(writer);
	OTF2_EvtWriter_CallingContextLeave(AT(writer), context);
	writer->context = context_at(writer, context)->parent;
	writer->entered.count--;
}

void regions_leave_until(struct event_writer *writer, size_t count)
{
	while (writer->entered.count > count) {
		leave_innermost(writer);
		writer->totals.supplied++;
	}
}

uint32_t unwind_distance(const struct event_writer *writer, uint32_t context)
{
	const struct context *previous = context_at(writer, writer->context);
	uint32_t distance = 1;
	for (const struct context *target = context_at(writer, context);
	     !contains(target, previous); target = context_at(writer, target->parent))
		distance++;
	return distance;
}

void regions_leave_outside(struct event_writer *writer, uint32_t context)
{
	const struct context *target = context_at(writer, context);
	while (unlikely(!contains(context_at(writer, innermost(writer)), target)))
		regions_leave_until(writer, writer->entered.count - 1);
}

uint32_t move_to_context(struct event_writer *writer, uint32_t context)
{
	regions_leave_outside(writer, context);
	uint32_t distance = unwind_distance(writer, context);
	writer->context = context;
	return distance;
}

static void add_attribute(struct event_writer *writer, struct attribute attribute)
{
	if (attribute.type != OTF2_TYPE_NONE)
		OTF2_AttributeList_AddAttribute(writer->attributes, attribute.reference,
						attribute.type, attribute.value);
}

bool region_enter(struct event_writer *writer, uint64_t node_id, struct attribute attribute)
{
	uint32_t context = context_of(writer, node_id);
	if (context == NONE)
		return false;
	/* The entered context itself is always new. */
	uint32_t distance = move_to_context(writer, context_at(writer, context)->parent) + 1;
	add_attribute(writer, attribute);
	OTF2_EvtWriter_CallingContextEnter(AT(writer), context, distance);
	array_append(&writer->entered, context);
	writer->context = context;
	writer->totals.io_calls += context_at(writer, context)->is_io_call;
	writer->totals.mpi_calls += context_at(writer, context)->is_mpi_call;
	return true;
}

bool region_leave(struct event_writer *writer, uint64_t node_id, struct attribute attribute)
{
	uint32_t context = context_of(writer, node_id);
	if (context == NONE)
		return false;
	/* References rise from a context to its descendants, and the root's is the lowest. */
	size_t count = writer->entered.count;
	while (writer->entered.items[count - 1] > context)
		count--;
	if (writer->entered.items[count - 1] != context) {
		writer->totals.skipped++;
		return true;
	}
	regions_leave_until(writer, count);
	add_attribute(writer, attribute);
	if (writer->result.bytes)
		OTF2_AttributeList_AddUint64(writer->attributes, ATTRIBUTE_BYTES,
					     writer->result.bytes);
	if (writer->result.polled)
		OTF2_AttributeList_AddUint64(writer->attributes, ATTRIBUTE_POLLED,
					     writer->result.polled);
	writer->result = (struct call_result){ 0 };
	leave_innermost(writer);
	return true;
}

void regions_begin(struct event_writer *writer)
{
	OTF2_EvtWriter_CallingContextEnter(AT(writer), ROOT_CONTEXT, 2);
	array_append(&writer->entered, ROOT_CONTEXT);
	writer->context = ROOT_CONTEXT;
}

void regions_enter_gap(struct event_writer *writer)
{
	uint32_t gap = writer->trace->gap_context;
	regions_leave_until(writer, 1);
	if (gap == ROOT_CONTEXT)
		return;
	OTF2_EvtWriter_CallingContextEnter(AT(writer), gap,
					   move_to_context(writer, ROOT_CONTEXT) + 1);
	array_append(&writer->entered, gap);
	writer->context = gap;
}

void regions_end(struct event_writer *writer)
{
	regions_leave_until(writer, 1);
	leave_innermost(writer);
	array_free(&writer->entered);
}
