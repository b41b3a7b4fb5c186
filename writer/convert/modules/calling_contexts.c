/* Where a thread is: its regions and its samples. */
#include "writer/convert/core/hooks.h"
#include "writer/convert/core/text.h"
#include "writer/convert/modules/io_matching.h"

static bool on_enter(struct event_writer *writer, const uint64_t *fields)
{
	return region_enter(writer, fields[0], NO_ATTRIBUTE);
}

/** Call it before adding attributes to an Enter, or a Leave that is supplied would get them. */
static bool prepare_enter(struct event_writer *writer, uint64_t node)
{
	uint32_t context = context_of(writer, node);
	if (context == NONE || context == ROOT_CONTEXT)
		return false;
	regions_leave_outside(writer, writer->trace->contexts.items[context].parent);
	return true;
}

static bool on_enter_wait(struct event_writer *writer, const uint64_t *fields)
{
	if (!prepare_enter(writer, fields[0]))
		return false;
	uint32_t holder = context_of(writer, fields[2]);
	if (fields[1])
		OTF2_AttributeList_AddUint64(writer->attributes, ATTRIBUTE_PERIOD, fields[1]);
	if (holder != NONE)
		OTF2_AttributeList_AddCallingContextRef(writer->attributes, ATTRIBUTE_HOLDER,
							holder);
	return region_enter(writer, fields[0], NO_ATTRIBUTE);
}

/** A region without a length. Readers would take a sample for one of the trace's own event. */
static bool on_page_fault(struct event_writer *writer, const uint64_t *fields)
{
	if (!prepare_enter(writer, fields[0]))
		return false;
	const struct io_trace *io = writer->trace->io;
	uint32_t file = id_map_get(&io->file_ids, fields[3]);
	OTF2_AttributeList_AddUint64(writer->attributes, ATTRIBUTE_PERIOD, fields[1]);
	OTF2_AttributeList_AddUint64(writer->attributes, ATTRIBUTE_PAGE, fields[2]);
	if (file != NONE)
		OTF2_AttributeList_AddStringRef(writer->attributes, ATTRIBUTE_PATH,
						io->file_names.items[file]);
	return region_enter(writer, fields[0], NO_ATTRIBUTE) &&
	       region_leave(writer, fields[0], NO_ATTRIBUTE);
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

/** Each weight has a generator, whose period is that many times the first one's. */
static uint32_t generator_of(const struct trace *trace, uint64_t weight_bits)
{
	uint32_t last_plain =
		trace->device_sample_period ? DEVICE_SAMPLE_GENERATOR : SAMPLE_GENERATOR;
	return weight_bits ? last_plain + (uint32_t)weight_bits : SAMPLE_GENERATOR;
}

static bool write_sample(struct event_writer *writer, uint64_t node, uint64_t weight_bits)
{
	uint32_t context = node ? context_of(writer, node) : ROOT_CONTEXT;
	if (context == NONE)
		return false;
	uint32_t distance = move_to_context(writer, context);
	OTF2_EvtWriter_CallingContextSample(AT(writer), context, distance,
					    generator_of(writer->trace, weight_bits));
	writer->totals.samples++;
	return true;
}

static bool on_sample(struct event_writer *writer, const uint64_t *fields)
{
	return write_sample(writer, fields[0], 0);
}

static bool on_weighted_sample(struct event_writer *writer, const uint64_t *fields)
{
	if (fields[1] > MAX_SAMPLE_WEIGHT_BITS)
		return false;
	_Atomic uint32_t *weights = &writer->trace->sampling.weights;
	if (!(atomic_load_explicit(weights, memory_order_relaxed) >> fields[1] & 1))
		*weights |= 1U << fields[1];
	return write_sample(writer, fields[0], fields[1]);
}

static void write_generator(struct definition_writer *writer, uint32_t weight_bits)
{
	const struct trace *trace = writer->trace;
	uint32_t name = trace->sampling.event == NONE ? define_string(writer, UNKNOWN_NAME)
						      : trace->sampling.event;
	if (weight_bits)
		name = define_new_string(writer,
					 xasprintf("%s" WEIGHT_INFIX "%u", trace_text(trace, name),
						   1U << weight_bits));
	bool timed = trace->sampling.in_nanoseconds;

	OTF2_GlobalDefWriter_WriteInterruptGenerator(
		writer->otf2, generator_of(trace, weight_bits), name,
		timed ? OTF2_INTERRUPT_GENERATOR_MODE_TIME : OTF2_INTERRUPT_GENERATOR_MODE_COUNT,
		OTF2_BASE_DECIMAL, timed ? -9 : 0, trace->sampling.period << weight_bits);
}

static void write_generators(struct definition_writer *writer)
{
	const struct trace *trace = writer->trace;
	if (trace->sampling.event == NONE && !trace->totals.samples && !trace->device_sample_period)
		return;
	write_generator(writer, 0);
	if (trace->device_sample_period)
		OTF2_GlobalDefWriter_WriteInterruptGenerator(
			writer->otf2, DEVICE_SAMPLE_GENERATOR,
			define_string(writer, DEVICE_GENERATOR), OTF2_INTERRUPT_GENERATOR_MODE_TIME,
			OTF2_BASE_DECIMAL, -9, trace->device_sample_period);
	for (uint32_t bits = 1; trace->sampling.weights >> bits; bits++)
		write_generator(writer, bits);
}

static void summarize(const struct trace *trace, FILE *line)
{
	fprintf(line, ", " COUNTED_FORMAT, COUNTED(trace->totals.samples, "sample", "samples"));
	if (trace->sampling.event != NONE && *trace_text(trace, trace->sampling.event))
		fprintf(line, " of %.200s", trace_text(trace, trace->sampling.event));
}

const struct convert_module calling_contexts_convert_module = {
	.events[SPOOL_ENTER] = on_enter,
	.events[SPOOL_ENTER_WAIT] = on_enter_wait,
	.events[SPOOL_PAGE_FAULT] = on_page_fault,
	.events[SPOOL_LEAVE] = on_leave,
	.events[SPOOL_LEAVE_FAILED] = on_leave_failed,
	.events[SPOOL_SAMPLE] = on_sample,
	.events[SPOOL_WEIGHTED_SAMPLE] = on_weighted_sample,
	.write_definitions = write_generators,
	.summarize = summarize,
};
