/* Where a thread is: its regions and its samples. */
#include "writer/convert/core/hooks.h"
#include "writer/convert/core/text.h"

static bool on_enter(struct event_writer *writer, const uint64_t *fields)
{
	return region_enter(writer, fields[0], NO_ATTRIBUTE);
}

static bool on_leave(struct event_writer *writer, const uint64_t *fields)
{
	return region_leave(writer, fields[0], NO_ATTRIBUTE);
}

static bool on_leave_failed(struct event_writer *writer, const uint64_t *fields)
{
	struct attribute error = { ATTRIBUTE_ERRNO,
				   OTF2_TYPE_INT32,
				   { .int32 = (int32_t)fields[1] } };
	return region_leave(writer, fields[0], fields[1] ? error : NO_ATTRIBUTE);
}

static bool on_sample(struct event_writer *writer, const uint64_t *fields)
{
	uint32_t context = fields[0] ? context_of(writer, fields[0]) : ROOT_CONTEXT;
	if (context == NONE)
		return false;
	uint32_t distance = move_to_context(writer, context);
	OTF2_EvtWriter_CallingContextSample(AT(writer), context, distance, SAMPLE_GENERATOR);
	writer->totals.samples++;
	return true;
}

static void write_sample_generator(struct definition_writer *writer)
{
	const struct trace *trace = writer->trace;
	uint32_t name = trace->sampling.event;
	if (name == NONE && !trace->totals.samples && !trace->device_sample_period)
		return;
	bool timed = trace->sampling.in_nanoseconds;
	OTF2_GlobalDefWriter_WriteInterruptGenerator(
		writer->otf2, SAMPLE_GENERATOR,
		name == NONE ? define_string(writer, UNKNOWN_NAME) : name,
		timed ? OTF2_INTERRUPT_GENERATOR_MODE_TIME : OTF2_INTERRUPT_GENERATOR_MODE_COUNT,
		OTF2_BASE_DECIMAL, timed ? -9 : 0, trace->sampling.period);
	if (trace->device_sample_period)
		OTF2_GlobalDefWriter_WriteInterruptGenerator(
			writer->otf2, DEVICE_SAMPLE_GENERATOR,
			define_string(writer, DEVICE_GENERATOR), OTF2_INTERRUPT_GENERATOR_MODE_TIME,
			OTF2_BASE_DECIMAL, -9, trace->device_sample_period);
}

static void summarize(const struct trace *trace, FILE *line)
{
	fprintf(line, ", " COUNTED_FORMAT, COUNTED(trace->totals.samples, "sample", "samples"));
	if (trace->sampling.event != NONE && *trace_text(trace, trace->sampling.event))
		fprintf(line, " of %.200s", trace_text(trace, trace->sampling.event));
}

const struct convert_module calling_contexts_convert_module = {
	.events[SPOOL_ENTER] = on_enter,
	.events[SPOOL_LEAVE] = on_leave,
	.events[SPOOL_LEAVE_FAILED] = on_leave_failed,
	.events[SPOOL_SAMPLE] = on_sample,
	.write_definitions = write_sample_generator,
	.summarize = summarize,
};
