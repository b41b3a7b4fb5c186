/* Where a thread is: regions, samples, and the CPU. */
#include "writer/convert/location.h"

static const struct context *context_at(const struct location *location, uint32_t context)
{
	return &location->trace->contexts.items[context];
}

/** A context contains itself. */
static bool contains(const struct context *outer, const struct context *inner)
{
	return inner->order - outer->order < outer->subtree_size;
}

uint32_t context_of(const struct location *location, uint64_t node_id)
{
	uint32_t node = id_map_get(&location->trace->node_ids, node_id);
	return node == NONE ? NONE : location->trace->nodes.items[node].context;
}

static uint32_t innermost(const struct location *location)
{
	return location->entered.items[location->entered.count - 1];
}

static void leave_innermost(struct location *location)
{
	uint32_t context = innermost(location);
	OTF2_EvtWriter_CallingContextLeave(AT(location), context);
	location->context = context_at(location, context)->parent;
	location->entered.count--;
}

void regions_leave_until(struct location *location, size_t count)
{
	for (; location->entered.count > count; location->totals.supplied++)
		leave_innermost(location);
}

uint32_t unwind_distance(const struct location *location, uint32_t context)
{
	const struct context *previous = context_at(location, location->context);
	uint32_t distance = 1;
	for (const struct context *target = context_at(location, context);
	     !contains(target, previous); target = context_at(location, target->parent))
		distance++;
	return distance;
}

/**
 * Leaves the regions that a context lies outside of, whose Leaves must have been lost.
 *
 * @return The context's unwind distance.
 */
static uint32_t move_to(struct location *location, uint32_t context)
{
	const struct context *target = context_at(location, context);
	while (unlikely(!contains(context_at(location, innermost(location)), target)))
		regions_leave_until(location, location->entered.count - 1);
	uint32_t distance = unwind_distance(location, context);
	location->context = context;
	return distance;
}

void add_correlation(struct location *location, uint64_t correlation)
{
	if (correlation)
		OTF2_AttributeList_AddUint64(location->attributes, ATTRIBUTE_CORRELATION,
					     correlation);
}

/** @param path A string, or NONE. */
static bool enter(struct location *location, uint64_t node_id, uint32_t path, uint64_t correlation)
{
	uint32_t context = context_of(location, node_id);
	if (context == NONE)
		return false;
	/* The entered context itself is always new. */
	uint32_t distance = move_to(location, context_at(location, context)->parent) + 1;
	if (path != NONE)
		OTF2_AttributeList_AddStringRef(location->attributes, ATTRIBUTE_PATH, path);
	add_correlation(location, correlation);
	OTF2_EvtWriter_CallingContextEnter(AT(location), context, distance);
	array_append(&location->entered, context);
	location->context = context;
	location->totals.io_calls += context_at(location, context)->is_io_call;
	return true;
}

static bool leave(struct location *location, uint64_t node_id, uint64_t error)
{
	uint32_t context = context_of(location, node_id);
	if (context == NONE)
		return false;
	/* References rise from a context to its descendants, and the root's is the lowest. */
	size_t count = location->entered.count;
	while (location->entered.items[count - 1] > context)
		count--;
	if (location->entered.items[count - 1] != context) {
		location->totals.skipped++;
		return true;
	}
	regions_leave_until(location, count);
	if (error)
		OTF2_AttributeList_AddInt32(location->attributes, ATTRIBUTE_ERRNO, (int32_t)error);
	leave_innermost(location);
	return true;
}

static bool on_enter(struct location *location, const uint64_t *fields)
{
	return enter(location, fields[0], NONE, 0);
}

static bool on_enter_call(struct location *location, const uint64_t *fields)
{
	return enter(location, fields[0], NONE, fields[1]);
}

static bool on_enter_file(struct location *location, const uint64_t *fields)
{
	uint32_t file = id_map_get(&location->trace->file_ids, fields[1]);
	return enter(location, fields[0],
		     file == NONE ? NONE : location->trace->file_names.items[file], 0);
}

static bool on_leave(struct location *location, const uint64_t *fields)
{
	return leave(location, fields[0], 0);
}

static bool on_leave_failed(struct location *location, const uint64_t *fields)
{
	return leave(location, fields[0], fields[1]);
}

static bool on_leave_file(struct location *location, const uint64_t *fields)
{
	uint32_t file = id_map_get(&location->trace->file_ids, fields[1]);
	if (file != NONE)
		OTF2_AttributeList_AddStringRef(location->attributes, ATTRIBUTE_NEW_PATH,
						location->trace->file_names.items[file]);
	bool known = leave(location, fields[0], 0);
	/* A Leave that was skipped must not pass its attribute on to the next event. */
	OTF2_AttributeList_RemoveAllAttributes(location->attributes);
	return known;
}

static bool on_sample(struct location *location, const uint64_t *fields)
{
	uint32_t context = fields[0] ? context_of(location, fields[0]) : ROOT_CONTEXT;
	if (context == NONE)
		return false;
	uint32_t distance = move_to(location, context);
	OTF2_EvtWriter_CallingContextSample(AT(location), context, distance, SAMPLE_GENERATOR);
	location->totals.samples++;
	return true;
}

static bool on_cpu(struct location *location, const uint64_t *fields)
{
	OTF2_Type type = OTF2_TYPE_INT64;
	OTF2_MetricValue value = { .signed_int = (int64_t)(fields[0] - 1) };
	OTF2_EvtWriter_Metric(AT(location), CPU_METRIC, 1, &type, &value);
	return true;
}

event_family region_events = {
	[SPOOL_ENTER] = on_enter,	    [SPOOL_ENTER_FILE] = on_enter_file,
	[SPOOL_LEAVE] = on_leave,	    [SPOOL_LEAVE_FAILED] = on_leave_failed,
	[SPOOL_SAMPLE] = on_sample,	    [SPOOL_ON_CPU] = on_cpu,
	[SPOOL_LEAVE_FILE] = on_leave_file, [SPOOL_ENTER_CALL] = on_enter_call,
};

void regions_begin(struct location *location)
{
	OTF2_EvtWriter_CallingContextEnter(AT(location), ROOT_CONTEXT, 2);
	array_append(&location->entered, ROOT_CONTEXT);
	location->context = ROOT_CONTEXT;
}

void regions_enter_gap(struct location *location)
{
	uint32_t gap = location->trace->gap_context;
	regions_leave_until(location, 1);
	if (gap == ROOT_CONTEXT)
		return;
	OTF2_EvtWriter_CallingContextEnter(AT(location), gap, move_to(location, ROOT_CONTEXT) + 1);
	array_append(&location->entered, gap);
	location->context = gap;
}

void regions_end(struct location *location)
{
	regions_leave_until(location, 1);
	leave_innermost(location);
	array_free(&location->entered);
}
