/* The run as a whole: its command, properties, clocks, sampling and losses. */
#include "writer/convert/core/hooks.h"
#include "writer/convert/core/text.h"

/* The anchor file holds all of these in one chunk. */
#define MAX_COMMAND_SIZE (64 * KIB)
#define MAX_PROPERTY_SIZE KIB
#define MAX_PROPERTIES 64

/* OTF2 wants words joined by "::". */
static bool is_property_name(const char *name)
{
	for (;; name += 2) {
		size_t word = strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
		name += word;
		if (!word || strncmp(name, "::", 2))
			return word && !*name;
	}
}

static void define_property(struct trace *trace, const struct spool_record *record)
{
	AUTO_FREE char *text = text_escape(record->text, record->text_size, MAX_PROPERTY_SIZE);
	char *value = text;
	const char *name = strsep(&value, "=");
	if (!value || !is_property_name(name))
		return;
	if (trace->property_values.count == MAX_PROPERTIES &&
	    !string_set_has(&trace->property_names, name, strlen(name)))
		return;
	uint32_t index = string_set_add(&trace->property_names, name, strlen(name));
	array_cover(&trace->property_values, index);
	free(trace->property_values.items[index]);
	trace->property_values.items[index] = xstrdup(value);
}

static void define_command(struct trace *trace, const struct spool_record *record)
{
	free(trace->command);
	trace->command = text_escape(record->text, record->text_size, MAX_COMMAND_SIZE);
}

static void define_clock_pair(struct trace *trace, const struct spool_record *record)
{
	struct wall_pair pair = { min_u64(record->fields[0], MAX_TIME), record->fields[1] };
	trace->clock.last = pair;
	trace->end_time = max_u64(trace->end_time, pair.trace_time);
	if (trace->clock.seen++ % (UINT64_C(1) << trace->clock.halvings))
		return;
	if (trace->clock.kept.count == MAX_CLOCK_PAIRS) {
		trace->clock.kept.count /= 2;
		trace->clock.halvings++;
		for (size_t i = 0; i < trace->clock.kept.count; i++)
			trace->clock.kept.items[i] = trace->clock.kept.items[2 * i];
	}
	array_append(&trace->clock.kept, pair);
}

static void define_sampling(struct trace *trace, const struct spool_record *record)
{
	trace->sampling.event = name_of(trace, record);
	trace->sampling.period = record->fields[0];
	trace->sampling.in_nanoseconds = record->fields[1];
	trace->sampling.lines = (enum spool_dwarf)record->fields[2];
}

static void define_loss(struct trace *trace, const struct spool_record *record)
{
	messages_add(&trace->losses, record->fields[0], record->text, record->text_size);
}

static void define_note(struct trace *trace, const struct spool_record *record)
{
	messages_add(&trace->notes, 0, record->text, record->text_size);
}

static void define_finish(struct trace *trace, const struct spool_record *record)
{
	trace->finished = true;
	trace->end_time = max_u64(trace->end_time, min_u64(record->fields[0], MAX_TIME));
}

static void write_clock(struct definition_writer *writer)
{
	const struct trace *trace = writer->trace;
	uint64_t start = trace->totals.first_time, wall_time = OTF2_UNDEFINED_TIMESTAMP;
	if (trace->clock.kept.count) {
		const struct wall_pair *first = &trace->clock.kept.items[0];
		wall_time = first->wall_time - (first->trace_time - start);
	}
	OTF2_GlobalDefWriter_WriteClockProperties(writer->otf2, NS_PER_S, start,
						  trace->totals.last_time - start, wall_time);
}

static void write_attributes(struct definition_writer *writer)
{
	static const struct {
		const char *name, *description;
		OTF2_Type type;
	} attributes[] = {
		[ATTRIBUTE_PATH] = { PATH_ATTRIBUTE, "The file that the call names",
				     OTF2_TYPE_STRING },
		[ATTRIBUTE_ERRNO] = { ERRNO_ATTRIBUTE, "Why the call failed", OTF2_TYPE_INT32 },
		[ATTRIBUTE_OFFSET] = { "offset", "Where in the file it starts", OTF2_TYPE_UINT64 },
		[ATTRIBUTE_NEW_PATH] = { "new_path", "What the file is renamed to",
					 OTF2_TYPE_STRING },
		[ATTRIBUTE_BYTES] = { BYTES_ATTRIBUTE,
				      "How much a copy, a fill or an MPI call moves",
				      OTF2_TYPE_UINT64 },
		[ATTRIBUTE_CORRELATION] = { "correlation",
					    "The same for a call and the activity that it causes",
					    OTF2_TYPE_UINT64 },
		[ATTRIBUTE_PERIOD] = { PERIOD_ATTRIBUTE,
				       "The page faults that a sample stands for, or the "
				       "nanoseconds between two looks at blocked threads",
				       OTF2_TYPE_UINT64 },
		[ATTRIBUTE_HOLDER] = { HOLDER_ATTRIBUTE, "Where the thread was that held the lock",
				       OTF2_TYPE_CALLING_CONTEXT },
		[ATTRIBUTE_PAGE] = { PAGE_ATTRIBUTE,
				     "The faulting address, divided by the page size",
				     OTF2_TYPE_UINT64 },
	};
	for (uint32_t i = 0; i < COUNT_OF(attributes); i++)
		write_attribute(writer, i, attributes[i].name, attributes[i].description,
				attributes[i].type);
}

static void write_definitions(struct definition_writer *writer)
{
	write_clock(writer);
	write_new_strings(writer);
	write_attributes(writer);
}

static void deinit(struct trace *trace)
{
	free(trace->command);
	string_set_free(&trace->property_names);
	array_for_each (value, &trace->property_values)
		free(*value);
	array_free(&trace->property_values);
	array_free(&trace->clock.kept);
	messages_free(&trace->losses);
	messages_free(&trace->notes);
	messages_free(&trace->unusable_binaries);
}

const struct convert_module run_convert_module = {
	.definitions[SPOOL_PROPERTY] = define_property,
	.definitions[SPOOL_COMMAND] = define_command,
	.definitions[SPOOL_CLOCK_PAIR] = define_clock_pair,
	.definitions[SPOOL_SAMPLING] = define_sampling,
	.definitions[SPOOL_LOSS] = define_loss,
	.definitions[SPOOL_NOTE] = define_note,
	.definitions[SPOOL_FINISH] = define_finish,
	.write_definitions = write_definitions,
	.deinit = deinit,
};
