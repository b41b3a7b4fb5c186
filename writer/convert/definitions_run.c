/* The run as a whole: its command, properties, clocks, sampling and losses. */
#include "writer/convert/definitions.h"
#include "writer/convert/text.h"

/* The anchor file holds all of these in one chunk. */
#define MAX_COMMAND_SIZE (64 * KIB)
#define MAX_PROPERTY_SIZE KIB
#define MAX_PROPERTIES 64

const char *trace_property(const struct trace *trace, const char *name)
{
	for (size_t i = 0; i < trace->property_values.count; i++) {
		if (!strcmp(trace->property_names.strings.items[i].text, name))
			return trace->property_values.items[i];
	}
	return NULL;
}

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
	if (!value || !is_property_name(name) ||
	    (trace->property_values.count == MAX_PROPERTIES && !trace_property(trace, name)))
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
	remarks_add(&trace->losses, record->fields[0], record->text, record->text_size);
}

static void define_note(struct trace *trace, const struct spool_record *record)
{
	remarks_add(&trace->notes, 0, record->text, record->text_size);
}

static void define_finish(struct trace *trace, const struct spool_record *record)
{
	trace->finished = true;
	trace->end_time = max_u64(trace->end_time, min_u64(record->fields[0], MAX_TIME));
}

definition_family run_definitions = {
	[SPOOL_PROPERTY] = define_property,
	[SPOOL_COMMAND] = define_command,
	[SPOOL_CLOCK_PAIR] = define_clock_pair,
	[SPOOL_SAMPLING] = define_sampling,
	[SPOOL_LOSS] = define_loss,
	[SPOOL_NOTE] = define_note,
	[SPOOL_FINISH] = define_finish,
};
