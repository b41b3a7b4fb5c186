/* -t: each hit of a tracepoint as a reading of its integer fields. */
#include "base/log.h"
#include "collectors/tracefs/buffers.h"
#include "collectors/tracepoints/options.h"

struct tracepoint {
	char *name; /**< "group/name" */
	struct trace_format format;
	uint32_t metric;
	bool was_hit;
};

struct tracepoints {
	const struct collector_context *context;
	ARRAY(struct tracepoint) list;
	ARRAY(uint16_t) ids;
	ARRAY(uint32_t) locations; /**< By CPU; 0 before its first hit. */
	struct trace_buffers *buffers;
};

/** Leaves the format with just the fields that become members. */
static void keep_integers(struct trace_format *format)
{
	size_t kept = 0;
	array_for_each (field, &format->fields) {
		if (field->is_integer && kept < MAX_METRIC_MEMBERS)
			format->fields.items[kept++] = *field;
		else
			free(field->name);
	}
	format->fields.count = kept;
	/* A reading needs a member. Every record has this one, after its id and two bytes. */
	if (!kept)
		array_append(&format->fields, (struct trace_field){ .name = xstrdup("common_pid"),
								    .offset = 4,
								    .size = 4,
								    .is_integer = true,
								    .is_signed = true });
}

static void define_metric(struct sink *sink, struct tracepoint *tracepoint)
{
	size_t count = tracepoint->format.fields.count;
	AUTO_FREE struct metric_member *members = xcalloc(count, sizeof(*members));

	for (size_t i = 0; i < count; i++) {
		const struct trace_field *field = &tracepoint->format.fields.items[i];

		members[i] = (struct metric_member){
			.name = xasprintf("%s::%s", tracepoint->name, field->name),
			.description = "A field of a tracepoint",
			.mode = METRIC_ABSOLUTE_NEXT,
			.type = field->is_signed ? METRIC_SIGNED : METRIC_UNSIGNED,
		};
	}
	tracepoint->metric = sink_metric(sink, members, count);
	for (size_t i = 0; i < count; i++)
		free((char *)members[i].name);
}

static struct tracepoint *tracepoint_with(const struct tracepoints *tracepoints, uint16_t id)
{
	array_for_each (tracepoint, &tracepoints->list) {
		if (tracepoint->format.id == id)
			return tracepoint;
	}
	return NULL;
}

static char *add_tracepoint(struct tracepoints *tracepoints, const char *word)
{
	const char *name = tracefs_find(word);
	if (!name) {
		const char *near = tracefs_suggest(word);
		return near ? xasprintf("there is no '%s'; did you mean '%s'?", word, near)
			    : xasprintf("there is no '%s'; --list-tracepoints prints all", word);
	}
	struct tracepoint added = { 0 };
	char *reason = trace_format_init(&added.format, name);
	if (reason || tracepoint_with(tracepoints, added.format.id)) {
		trace_format_deinit(&added.format);
		return reason;
	}
	added.name = xstrdup(name);
	added.name[strcspn(name, ":")] = '/';
	keep_integers(&added.format);
	define_metric(tracepoints->context->sink, &added);
	array_append(&tracepoints->list, added);
	array_append(&tracepoints->ids, added.format.id);
	return NULL;
}

static void close_tracepoints(void *state)
{
	struct tracepoints *tracepoints = state;
	trace_buffers_destroy(tracepoints->buffers);
	array_for_each (tracepoint, &tracepoints->list) {
		free(tracepoint->name);
		trace_format_deinit(&tracepoint->format);
	}
	array_free(&tracepoints->list);
	array_free(&tracepoints->ids);
	array_free(&tracepoints->locations);
}

static bool open_tracepoints(void *state, const struct collector_context *context)
{
	struct tracepoints *tracepoints = state;
	tracepoints->context = context;
	const string_list *words = &tracepoints_settings.names;
	AUTO_FREE char *reason = tracefs_load();
	for (size_t i = 0; !reason && i < words->count; i++)
		reason = add_tracepoint(tracepoints, words->items[i]);
	struct trace_request request = {
		.ids = tracepoints->ids.items,
		.id_count = tracepoints->ids.count,
		.scope = TRACE_AS_CHOSEN,
		.loss = "hits of tracepoints did not fit their buffer; raise -m, or choose fewer"
	};
	if (!reason)
		reason = trace_buffers_create(context, &request, &tracepoints->buffers);
	if (reason)
		log_error("cannot record tracepoints: %s", reason);
	return !reason;
}

static void take_hit(void *state, const struct trace_record *record)
{
	struct tracepoints *tracepoints = state;
	struct sink *sink = tracepoints->context->sink;
	struct tracepoint *tracepoint = tracepoint_with(tracepoints, record->id);
	if (!tracepoint)
		return;
	tracepoint->was_hit = true;
	array_cover(&tracepoints->locations, record->cpu);
	uint32_t *location = &tracepoints->locations.items[record->cpu];
	if (!*location) {
		AUTO_FREE char *name = xasprintf("tracepoint metrics for cpu %d", record->cpu);
		*location = sink_location(sink, name);
	}
	union metric_value values[MAX_METRIC_MEMBERS];
	size_t count = 0;
	array_for_each (field, &tracepoint->format.fields)
		values[count++].count = trace_record_integer(record, field);
	sink_reading(sink, *location, tracepoint->metric, record->time, values, count);
}

static uint64_t read_tracepoints(void *state, uint64_t now, bool is_last)
{
	struct tracepoints *tracepoints = state;

	trace_buffers_read(tracepoints->buffers, is_last, take_hit, tracepoints);
	array_for_each (tracepoint, &tracepoints->list) {
		if (is_last && !tracepoint->was_hit && !run_options.all_cpus)
			sink_note(tracepoints->context->sink,
				  "the program never hit the tracepoint %s; -a records it on the "
				  "whole node",
				  tracepoint->name);
	}
	return now + interval_or_default(tracepoints_settings.interval_ns);
}

static void check(check_printer *print)
{
	trace_check(print, "tracepoints (-t)", "sched:sched_switch", false);
}

static bool is_wanted(void)
{
	return tracepoints_settings.names.count;
}

const struct collector tracepoints_collector = {
	.name = "tracepoints",
	.state_size = sizeof(struct tracepoints),
	.is_wanted = is_wanted,
	.list_option = "list-tracepoints",
	.print_list = tracefs_print_list,
	.open = open_tracepoints,
	.read = read_tracepoints,
	.close = close_tracepoints,
	.check = check,
	.has_inputs = true,
};
