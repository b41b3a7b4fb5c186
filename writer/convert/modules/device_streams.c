#include "writer/convert/modules/device_streams.h"

#include "writer/convert/core/hooks.h"
#include "writer/convert/core/text.h"
#include "writer/convert/modules/activities.h"

struct device_streams_trace {
	_Atomic uint64_t kernels, transfers, samples, without_substream;
};

static bool on_enter_call(struct event_writer *writer, const uint64_t *fields)
{
	struct attribute correlation = { ATTRIBUTE_CORRELATION,
					 OTF2_TYPE_UINT64,
					 { .uint64 = fields[1] } };
	return region_enter(writer, fields[0], fields[1] ? correlation : NO_ATTRIBUTE);
}

/** @return The unwind distance of a context that follows the current one, which may be NONE. */
static uint32_t distance_to(const struct event_writer *writer, uint32_t context)
{
	return writer->context == NONE ? writer->trace->contexts.items[context].depth + 2
				       : unwind_distance(writer, context);
}

static void write_activity(struct event_writer *writer, const struct device_event *event,
			   uint32_t context)
{
	const struct context *entered = &writer->trace->contexts.items[context];
	if (event->bytes)
		OTF2_AttributeList_AddUint64(writer->attributes, ATTRIBUTE_BYTES, event->bytes - 1);
	if (event->correlation)
		OTF2_AttributeList_AddUint64(writer->attributes, ATTRIBUTE_CORRELATION,
					     event->correlation);
	OTF2_EvtWriter_CallingContextEnter(AT(writer), context,
					   distance_to(writer, entered->parent) + 1);
	writer->time = max_u64(writer->time, event->end);
	OTF2_EvtWriter_CallingContextLeave(AT(writer), context);
	writer->context = entered->parent;
	uint16_t role = trace_region_at(writer->trace, entered->region)->role;
	if (role == OTF2_REGION_ROLE_DATA_TRANSFER)
		writer->trace->device_streams->transfers++;
	else if (role != OTF2_REGION_ROLE_ARTIFICIAL)
		writer->trace->device_streams->kernels++;
}

static void write_event(struct event_writer *writer, const struct device_event *event)
{
	uint32_t context = context_of(writer, event->node);
	if (context == NONE || (event->is_sample && !writer->trace->device_sample_period)) {
		writer->totals.undefined++;
		return;
	}
	writer->time = max_u64(writer->time, event->start);
	writer->totals.first_time = min_u64(writer->totals.first_time, writer->time);
	if (event->is_sample) {
		OTF2_EvtWriter_CallingContextSample(
			AT(writer), context, distance_to(writer, context), DEVICE_SAMPLE_GENERATOR);
		writer->context = context;
		writer->trace->device_streams->samples++;
	} else {
		write_activity(writer, event, context);
	}
	writer->totals.last_time = writer->time;
}

void write_substream(struct event_writer *writer, const struct writer *substream,
		     struct archive *archive)
{
	writer->context = NONE;
	writer->totals.first_time = MAX_TIME;
	if (!substream->stream)
		return;
	struct activity_reader reader;
	activity_reader_init(&reader, writer->trace, substream);
	uint64_t step = 0;
	for (const struct device_event *event;
	     !archive_failed(archive) && (event = activity_next(&reader));) {
		if (event->substream == substream->substream)
			write_event(writer, event);
		if (event->substream == MAX_SUBSTREAMS && !substream->substream)
			writer->trace->device_streams->without_substream++;
		progress_step(&writer->trace->progress, step++);
	}
	if (reader.cursor.error)
		archive_fail(archive, OTF2_ERROR_EIO);
	if (!substream->substream) {
		writer->totals.undefined += reader.foreign;
		writer->totals.unreadable = substream->stream->event_count - reader.read;
	}
	activity_reader_deinit(&reader);
}

static void report_losses(struct definition_writer *writer)
{
	uint64_t count = writer->trace->device_streams->without_substream;
	if (count)
		messages_printf(&writer->trace->losses, count,
				"more than %d activities overlapped on one stream of a device",
				MAX_SUBSTREAMS);
}

static void summarize(const struct trace *trace, FILE *line)
{
	const struct device_streams_trace *totals = trace->device_streams;
	uint64_t kernels = totals->kernels + trace->folded.kernels;
	uint64_t transfers = totals->transfers + trace->folded.transfers;
	if (kernels || transfers)
		fprintf(line, ", " COUNTED_FORMAT " and " COUNTED_FORMAT " on devices",
			COUNTED(kernels, "kernel", "kernels"),
			COUNTED(transfers, "transfer", "transfers"));
	if (totals->samples)
		fprintf(line, ", " COUNTED_FORMAT " on devices",
			COUNTED(totals->samples, "sample", "samples"));
}

const struct convert_module device_streams_convert_module = {
	.trace_size = sizeof(struct device_streams_trace),
	.events[SPOOL_ENTER_CALL] = on_enter_call,
	.prepare = trace_plan_substreams,
	.write_definitions = report_losses,
	.summarize = summarize,
};
