/* Totals of folded instances. Each is a reading of one metric, with attributes that say of what. */
#include <inttypes.h>

#include "protocol/totals.h"
#include "protocol/trace_names.h"
#include "writer/convert/core/hooks.h"
#include "writer/convert/modules/io_matching.h"
#include "writer/convert/modules/mpi_definitions.h"

struct folding_trace {
	uint32_t operations[FOLD_OPERATION_COUNT]; /**< Their names. */
	_Atomic bool has_totals;
};

struct folding_location {
	OTF2_MetricValue values[TOTALS_SIZE]; /**< For the next totals. */
	uint64_t round;			      /**< The last that was written for good. */
};

static void prepare(struct trace *trace)
{
	for (enum fold_operation operation = 0; operation < FOLD_OPERATION_COUNT; operation++)
		trace->folding->operations[operation] =
			trace_string(trace, fold_operation_name(operation));
}

static bool on_total(struct event_writer *writer, const uint64_t *fields)
{
	if (fields[0] >= TOTALS_SIZE)
		return false;
	writer->folding->values[fields[0]].unsigned_int = fields[1];
	return true;
}

static void drop_values(struct event_writer *writer)
{
	memset(writer->folding->values, 0, sizeof(writer->folding->values));
}

static void count_instances(const struct event_writer *writer, uint32_t context, uint64_t operation)
{
	struct trace *trace = writer->trace;
	struct folded_counts *counts = &trace->folded;
	const struct region *region = trace_region_at(trace, trace->contexts.items[context].region);
	uint64_t count = writer->folding->values[TOTAL_COUNT].unsigned_int;
	uint64_t bytes = writer->folding->values[TOTAL_BYTES].unsigned_int;
	if (region->role == OTF2_REGION_ROLE_ARTIFICIAL)
		counts->switches += count;
	else
		counts->instances += count;
	if (region->paradigm == OTF2_PARADIGM_MPI)
		counts->mpi_calls += count;
	else if (region->role == OTF2_REGION_ROLE_FILE_IO)
		counts->io_calls += count;
	else if (region->role == OTF2_REGION_ROLE_DATA_TRANSFER)
		counts->transfers += count;
	else if (!strcmp(trace_text(trace, region->description), KERNEL_DESCRIPTION))
		counts->kernels += count;
	if (operation == FOLDED_FORK)
		counts->parallel_regions += count;
	else if (operation == FOLDED_READ)
		counts->bytes_read += bytes;
	else if (operation == FOLDED_WRITE)
		counts->bytes_written += bytes;
}

static void write_reading(struct event_writer *writer, uint64_t operation)
{
	const struct trace *trace = writer->trace;
	if (operation != FOLDED_REGION)
		OTF2_AttributeList_AddStringRef(writer->attributes, ATTRIBUTE_OPERATION,
						trace->folding->operations[operation]);
	OTF2_Type types[TOTALS_SIZE];
	memset(types, OTF2_TYPE_UINT64, sizeof(types));
	OTF2_EvtWriter_Metric(AT(writer), trace->metric_count, TOTALS_SIZE, types,
			      writer->folding->values);
	trace->folding->has_totals = true;
}

static void write_totals(struct event_writer *writer, uint32_t context, const uint64_t *fields)
{
	const struct trace *trace = writer->trace;
	OTF2_AttributeList *attributes = writer->attributes;
	uint32_t interrupted = context_of(writer, fields[1]);
	uint32_t file = id_map_get(&trace->io->file_ids, fields[2]);
	OTF2_AttributeList_AddCallingContextRef(attributes, ATTRIBUTE_CONTEXT, context);
	if (interrupted != NONE)
		OTF2_AttributeList_AddCallingContextRef(attributes, ATTRIBUTE_INTERRUPTED,
							interrupted);
	if (file != NONE)
		OTF2_AttributeList_AddStringRef(attributes, ATTRIBUTE_PATH,
						trace->io->file_names.items[file]);
	write_reading(writer, fields[3]);
	count_instances(writer, context, fields[3]);
}

static void write_sent_totals(struct event_writer *writer, uint32_t receiver)
{
	OTF2_AttributeList_AddUint32(writer->attributes, ATTRIBUTE_RECEIVER, receiver);
	write_reading(writer, FOLDED_SEND);
	writer->trace->folded.messages += writer->folding->values[TOTAL_COUNT].unsigned_int;
}

static bool on_totals(struct event_writer *writer, const uint64_t *fields)
{
	bool is_sent = fields[3] == FOLDED_SEND;
	uint32_t subject = is_sent ? mpi_index_of(writer->trace, fields[1], fields[2] - 1)
				   : context_of(writer, fields[0]);
	uint64_t round = fields[4];
	bool is_provisional = fields[5];
	bool is_valid = subject != NONE && fields[3] < FOLD_OPERATION_COUNT;
	bool is_new = !is_provisional || round > writer->folding->round;
	if (is_valid && is_new && is_sent)
		write_sent_totals(writer, subject);
	else if (is_valid && is_new)
		write_totals(writer, subject, fields);
	if (!is_provisional)
		writer->folding->round = round;
	drop_values(writer);
	return is_valid;
}

static void write_attributes(struct definition_writer *writer)
{
	write_attribute(writer, ATTRIBUTE_CONTEXT, CONTEXT_ATTRIBUTE,
			"The region and call path of the folded instances",
			OTF2_TYPE_CALLING_CONTEXT);
	write_attribute(writer, ATTRIBUTE_INTERRUPTED, INTERRUPTED_ATTRIBUTE,
			"The region in which the folded tasks ran", OTF2_TYPE_CALLING_CONTEXT);
	write_attribute(writer, ATTRIBUTE_OPERATION, OPERATION_ATTRIBUTE,
			"What the folded instances did", OTF2_TYPE_STRING);
}

static uint32_t write_member(struct definition_writer *writer, const char *name, const char *unit,
			     const char *description, bool is_sum)
{
	uint32_t reference = writer->trace->metric_member_count++;
	uint32_t strings[3];
	strings[0] = define_new_string(writer, xasprintf(TOTALS_PREFIX "%s", name));
	strings[1] = define_string(writer, description);
	strings[2] = define_string(writer, unit);
	OTF2_GlobalDefWriter_WriteMetricMember(
		writer->otf2, reference, strings[0], strings[1], OTF2_METRIC_TYPE_OTHER,
		is_sum ? OTF2_METRIC_ACCUMULATED_LAST : OTF2_METRIC_ABSOLUTE_LAST, OTF2_TYPE_UINT64,
		OTF2_BASE_DECIMAL, 0, strings[2]);
	return reference;
}

static void write_definitions(struct definition_writer *writer)
{
#define MEMBER_TEXTS(member, ...) { __VA_ARGS__ },
	static const char *const texts[][3] = { TOTALS_MEMBERS(MEMBER_TEXTS) };
	if (writer->trace->folding->has_totals || writer->trace->has_mpi)
		write_attributes(writer);
	if (!writer->trace->folding->has_totals)
		return;
	OTF2_MetricMemberRef members[TOTALS_SIZE];
	for (size_t i = 0; i < TOTAL_HISTOGRAM; i++)
		members[i] = write_member(writer, texts[i][0], texts[i][1], texts[i][2],
					  total_is_sum(i));
	for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++) {
		AUTO_FREE char *name = xasprintf("from %" PRIu64 " ns", bucket_start(i));
		members[TOTAL_HISTOGRAM + i] =
			write_member(writer, name, "#",
				     "Instances from this length up to the next member's", true);
	}
	OTF2_GlobalDefWriter_WriteMetricClass(writer->otf2, writer->trace->metric_count,
					      TOTALS_SIZE, members, OTF2_METRIC_ASYNCHRONOUS,
					      OTF2_RECORDER_KIND_CPU);
}

const struct convert_module folding_convert_module = {
	.trace_size = sizeof(struct folding_trace),
	.location_size = sizeof(struct folding_location),
	.events[SPOOL_TOTAL] = on_total,
	.events[SPOOL_TOTALS] = on_totals,
	.gap = drop_values,
	.prepare = prepare,
	.write_definitions = write_definitions,
};
