/* Metrics: their definitions and their readings. */
#include "protocol/metric.h"
#include "writer/convert/core/hooks.h"

/** The metric that tells which CPU runs a thread. */
enum {
	CPU_METRIC_REFERENCE
};

struct member {
	uint32_t name, unit, description;
	uint8_t mode, type, base; /**< As OTF2 numbers them. */
	int64_t exponent;
};

/** Its reference is its index plus 1, after CPU_METRIC_REFERENCE. */
struct metric {
	ARRAY(struct member) members;
	uint32_t class; /**< Its own index, unless it is another metric with a scope. */
	uint32_t recorder;
	uint64_t scope, scope_number;
};

struct metrics_trace {
	ARRAY(struct metric) list;
	struct id_map ids;
};

struct metrics_location {
	OTF2_MetricValue values[MAX_METRIC_MEMBERS]; /**< For the next reading. */
	size_t value_count;
};

static const uint8_t modes[METRIC_MODE_COUNT] = {
#define MODE(name) [METRIC_##name] = OTF2_METRIC_##name
	MODE(ACCUMULATED_START), MODE(ACCUMULATED_POINT), MODE(ACCUMULATED_LAST),
	MODE(ACCUMULATED_NEXT),	 MODE(ABSOLUTE_POINT),	  MODE(ABSOLUTE_LAST),
	MODE(ABSOLUTE_NEXT),	 MODE(RELATIVE_POINT),	  MODE(RELATIVE_LAST),
	MODE(RELATIVE_NEXT),
};

static const uint8_t types[METRIC_TYPE_COUNT] = {
	[METRIC_UNSIGNED] = OTF2_TYPE_UINT64,
	[METRIC_SIGNED] = OTF2_TYPE_INT64,
	[METRIC_DOUBLE] = OTF2_TYPE_DOUBLE,
};

static uint32_t add_metric(struct trace *trace, uint64_t id, struct metric metric)
{
	id_map_put(&trace->metrics->ids, id, trace->metrics->list.count);
	array_append(&trace->metrics->list, metric);
	return (uint32_t)trace->metrics->list.count - 1;
}

static uint32_t take_text(struct trace *trace, const char **text, const char *end)
{
	size_t size = strnlen(*text, (size_t)(end - *text));
	uint32_t string = trace_bytes(trace, *text, size);
	*text += size;
	if (*text < end)
		++*text;
	return string;
}

static void define_member(struct trace *trace, const struct spool_record *record)
{
	const uint64_t *fields = record->fields;
	if (fields[1] >= METRIC_MODE_COUNT || fields[2] >= METRIC_TYPE_COUNT)
		return;
	uint32_t index = id_map_get(&trace->metrics->ids, fields[0]);
	if (index == NONE)
		index = add_metric(
			trace, fields[0],
			(struct metric){ .class = (uint32_t)trace->metrics->list.count });
	struct metric *metric = &trace->metrics->list.items[index];
	if (metric->class != index || metric->members.count == MAX_METRIC_MEMBERS)
		return;
	struct member member = { .mode = modes[fields[1]],
				 .type = types[fields[2]],
				 .base = fields[3] ? OTF2_BASE_BINARY : OTF2_BASE_DECIMAL,
				 .exponent = (int64_t)fields[4] };
	const char *text = record->text, *end = text + record->text_size;
	member.name = take_text(trace, &text, end);
	member.unit = take_text(trace, &text, end);
	member.description = take_text(trace, &text, end);
	array_append(&metric->members, member);
}

static void define_scoped_metric(struct trace *trace, const struct spool_record *record)
{
	const uint64_t *fields = record->fields;
	uint32_t class = id_map_get(&trace->metrics->ids, fields[1]);
	uint32_t recorder = id_map_get(&trace->location_ids, fields[2]);
	if (class != NONE && recorder != NONE)
		add_metric(trace, fields[0],
			   (struct metric){ .class = trace->metrics->list.items[class].class,
					    .recorder = recorder,
					    .scope = fields[3],
					    .scope_number = fields[4] });
}

static void count_metrics(struct trace *trace)
{
	trace->metric_count = (uint32_t)trace->metrics->list.count + 1;
}

static void deinit(struct trace *trace)
{
	array_for_each (metric, &trace->metrics->list)
		array_free(&metric->members);
	array_free(&trace->metrics->list);
	id_map_free(&trace->metrics->ids);
}

static void write_class(struct definition_writer *writer, OTF2_MetricRef reference,
			const struct member *members, size_t count, OTF2_RecorderKind recorder)
{
	OTF2_MetricMemberRef references[MAX_METRIC_MEMBERS];
	for (size_t i = 0; i < count; i++) {
		const struct member *member = &members[i];
		references[i] = writer->trace->metric_member_count++;
		OTF2_GlobalDefWriter_WriteMetricMember(writer->otf2, references[i], member->name,
						       member->description, OTF2_METRIC_TYPE_OTHER,
						       member->mode, member->type, member->base,
						       member->exponent, member->unit);
	}
	OTF2_GlobalDefWriter_WriteMetricClass(writer->otf2, reference, (uint8_t)count, references,
					      OTF2_METRIC_ASYNCHRONOUS, recorder);
}

static void write_metrics(struct definition_writer *writer)
{
	const struct trace *trace = writer->trace;
	struct member cpu = { .name = define_string(writer, CPU_METRIC),
			      .mode = OTF2_METRIC_ABSOLUTE_NEXT,
			      .type = OTF2_TYPE_INT64,
			      .base = OTF2_BASE_DECIMAL };
	cpu.description = define_string(writer, "The CPU that runs the thread, or -1");
	write_class(writer, CPU_METRIC_REFERENCE, &cpu, 1, OTF2_RECORDER_KIND_CPU);
	AUTO_FREE bool *is_abstract = xcalloc(trace->metrics->list.count, sizeof(*is_abstract));
	for (uint32_t i = 0; i < trace->metrics->list.count; i++)
		is_abstract[trace->metrics->list.items[i].class] |=
			trace->metrics->list.items[i].class != i;
	for (uint32_t i = 0; i < trace->metrics->list.count && keep_defining(writer, i); i++) {
		const struct metric *metric = &trace->metrics->list.items[i];
		if (metric->class == i)
			write_class(writer, i + 1, metric->members.items, metric->members.count,
				    is_abstract[i] ? OTF2_RECORDER_KIND_ABSTRACT
						   : OTF2_RECORDER_KIND_CPU);
		else
			OTF2_GlobalDefWriter_WriteMetricInstance(
				writer->otf2, i + 1, metric->class + 1, metric->recorder,
				OTF2_SCOPE_SYSTEM_TREE_NODE,
				hardware_node_of(writer, metric->scope, metric->scope_number));
	}
}

static bool on_value(struct event_writer *writer, const uint64_t *fields)
{
	/* So many can only be left over from readings that were lost. */
	if (writer->metrics->value_count == MAX_METRIC_MEMBERS)
		writer->metrics->value_count = 0;
	writer->metrics->values[writer->metrics->value_count++].unsigned_int = fields[0];
	return true;
}

static bool on_reading(struct event_writer *writer, const uint64_t *fields)
{
	on_value(writer, fields + 1);
	size_t count = writer->metrics->value_count;
	writer->metrics->value_count = 0;
	const struct trace *trace = writer->trace;
	uint32_t index = id_map_get(&trace->metrics->ids, fields[0]);
	if (index == NONE)
		return false;
	const struct metric *class =
		&trace->metrics->list.items[trace->metrics->list.items[index].class];
	if (class->members.count != count)
		return false;
	OTF2_Type value_types[MAX_METRIC_MEMBERS];
	for (size_t i = 0; i < count; i++)
		value_types[i] = class->members.items[i].type;
	OTF2_EvtWriter_Metric(AT(writer), index + 1, (uint8_t)count, value_types,
			      writer->metrics->values);
	return true;
}

static bool on_cpu(struct event_writer *writer, const uint64_t *fields)
{
	OTF2_Type type = OTF2_TYPE_INT64;
	OTF2_MetricValue value = { .signed_int = (int64_t)(fields[0] - 1) };
	OTF2_EvtWriter_Metric(AT(writer), CPU_METRIC_REFERENCE, 1, &type, &value);
	return true;
}

static void drop_values(struct event_writer *writer)
{
	writer->metrics->value_count = 0;
}

const struct convert_module metrics_convert_module = {
	.trace_size = sizeof(struct metrics_trace),
	.location_size = sizeof(struct metrics_location),
	.definitions[SPOOL_MEMBER] = define_member,
	.definitions[SPOOL_SCOPED_METRIC] = define_scoped_metric,
	.events[SPOOL_VALUE] = on_value,
	.events[SPOOL_READING] = on_reading,
	.events[SPOOL_ON_CPU] = on_cpu,
	.gap = drop_values,
	.prepare = count_metrics,
	.write_definitions = write_metrics,
	.deinit = deinit,
};
