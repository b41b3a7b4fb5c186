/* One lane of an accelerator's stream. No root is entered, so an idle device shows nothing. */
#include "writer/convert/activities.h"
#include "writer/convert/location.h"

/** @return The unwind distance of a context that follows location->context, which may be NONE. */
static uint32_t distance_to(const struct location *location, uint32_t context)
{
	return location->context == NONE ? location->trace->contexts.items[context].depth + 2
					 : unwind_distance(location, context);
}

static void write_activity(struct location *location, const struct device_event *event,
			   uint32_t context)
{
	const struct context *entered = &location->trace->contexts.items[context];
	if (event->bytes)
		OTF2_AttributeList_AddUint64(location->attributes, ATTRIBUTE_BYTES,
					     event->bytes - 1);
	add_correlation(location, event->correlation);
	OTF2_EvtWriter_CallingContextEnter(AT(location), context,
					   distance_to(location, entered->parent) + 1);
	location->time = max_u64(location->time, event->end);
	OTF2_EvtWriter_CallingContextLeave(AT(location), context);
	location->context = entered->parent;
	if (trace_region_at(location->trace, entered->region)->role ==
	    OTF2_REGION_ROLE_DATA_TRANSFER)
		location->totals.transfers++;
	else
		location->totals.kernels++;
}

static void write_event(struct location *location, const struct device_event *event)
{
	uint32_t context = context_of(location, event->node);
	if (context == NONE || (event->is_sample && !location->trace->device_sample_period)) {
		location->totals.undefined++;
		return;
	}
	location->time = max_u64(location->time, event->start);
	location->totals.first_time = min_u64(location->totals.first_time, location->time);
	if (event->is_sample) {
		OTF2_EvtWriter_CallingContextSample(AT(location), context,
						    distance_to(location, context),
						    DEVICE_SAMPLE_GENERATOR);
		location->context = context;
		location->totals.device_samples++;
	} else {
		write_activity(location, event, context);
	}
	location->totals.last_time = location->time;
}

void write_lane(struct location *location, const struct thread *lane, struct archive *archive)
{
	location->context = NONE;
	location->totals.first_time = MAX_TIME;
	if (!lane->stream)
		return;
	struct activity_reader reader;
	activity_reader_init(&reader, location->trace, lane);
	uint64_t step = 0;
	for (const struct device_event *event;
	     !archive_failed(archive) && (event = activity_next(&reader));) {
		if (event->lane == lane->lane)
			write_event(location, event);
		location->totals.without_lane += event->lane == MAX_LANES && !lane->lane;
		progress_step(&location->trace->progress, step++);
	}
	if (reader.cursor.error)
		archive_fail(archive, OTF2_ERROR_EIO);
	if (!lane->lane) {
		location->totals.undefined += reader.foreign;
		location->totals.unreadable = lane->stream->event_count - reader.read;
	}
	activity_reader_deinit(&reader);
}
