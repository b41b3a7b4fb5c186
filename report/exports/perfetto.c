/* The JSON trace format that the Perfetto UI opens: slices by thread or stream, and counters. */
#include "base/json_writer.h"
#include "report/exports/slices.h"
#include "report/request.h"

struct export
{
	const struct trace *trace;
	struct json_writer json;
	struct event
		transfer; /**< What the innermost region has moved; its file is NONE if nothing. */
};

/** The ids are our own, as those of the system may repeat. The names hold the real ones. */
static void begin_record(struct export *export, const char *phase, const char *name,
			 uint32_t location)
{
	json_begin_object(&export->json, NULL);
	json_string(&export->json, "ph", phase);
	if (name)
		json_string(&export->json, "name", name);
	json_unsigned(&export->json, "pid", export->trace->locations.items[location].process + 1);
	json_unsigned(&export->json, "tid", export->trace->processes.count + location + 1);
}

static void begin_event(struct export *export, const char *phase, const char *name,
			const struct event *event)
{
	begin_record(export, phase, name, event->location);
	json_number(&export->json, "ts", (double)event->time / NS_PER_US);
}

static void end_with_arguments(struct export *export)
{
	json_end_object(&export->json);
	json_end_object(&export->json);
}

static void write_name(struct export *export, const char *kind, uint32_t location, const char *name)
{
	begin_record(export, "M", kind, location);
	json_begin_object(&export->json, "args");
	json_string(&export->json, "name", name);
	end_with_arguments(export);
}

static void enter(void *data, const struct event *cause, uint32_t frame, bool own)
{
	struct export *export = data;
	const struct trace *trace = export->trace;
	const struct context *context = &trace->contexts.items[frame];
	begin_event(export, "B", trace->regions.items[context->region].name, cause);
	json_string(&export->json, "cat", own ? "region" : "stack");
	json_begin_object(&export->json, "args");
	if (context->line) {
		json_string(&export->json, "source", context->file);
		json_unsigned(&export->json, "line", context->line);
	}
	if (own && cause->file != NONE)
		json_string(&export->json, "path", trace->files.items[cause->file].path);
	if (own && cause->bytes)
		json_unsigned(&export->json, "bytes", cause->bytes);
	end_with_arguments(export);
}

static void leave(void *data, const struct event *cause, uint32_t frame, bool own)
{
	struct export *export = data;
	const struct trace *trace = export->trace;
	bool is_call = own && trace->regions.items[trace->contexts.items[frame].region].role ==
				      OTF2_REGION_ROLE_FILE_IO;
	begin_event(export, "E", NULL, cause);
	json_begin_object(&export->json, "args");
	if (is_call && export->transfer.file != NONE) {
		json_string(&export->json, "path", trace->files.items[export->transfer.file].path);
		json_unsigned(&export->json, "bytes", export->transfer.bytes);
		export->transfer.file = NONE;
	}
	if (own && cause->error)
		json_unsigned(&export->json, "errno", cause->error);
	end_with_arguments(export);
}

static void write_counter(struct export *export, const struct event *event)
{
	const struct series *series = &export->trace->series.items[event->id];
	AUTO_FREE char *name =
		xasprintf("%s, %s", series->name,
			  *series->scope ? series->scope
					 : export->trace->locations.items[event->location].name);
	begin_event(export, "C", name, event);
	json_begin_object(&export->json, "args");
	json_number(&export->json, *series->unit ? series->unit : "value", event->value);
	end_with_arguments(export);
}

static bool write_location(struct export *export, struct trace *trace,
			   const struct selection *selection)
{
	const struct location *location = &trace->locations.items[selection->location];
	write_name(export, "process_name", selection->location,
		   process_of(trace, selection->location)->name);
	write_name(export, "thread_name", selection->location, location->name);
	export->transfer.file = NONE;
	struct slices slices = { trace, .sink = { enter, leave, export } };
	struct stream *stream = stream_open(trace, selection);
	for (const struct event *event; (event = stream_next(stream));) {
		slices_take(&slices, event);
		if (event->kind == EVENT_IO_COMPLETE)
			export->transfer = *event;
		else if (event->kind == EVENT_METRIC)
			write_counter(export, event);
	}
	slices_deinit(&slices);
	return stream_close(stream);
}

bool write_perfetto(const struct request *request)
{
	struct trace *trace = request->trace;
	struct export export = { trace, .json.output = request->output };
	json_begin_object(&export.json, NULL);
	json_begin_array(&export.json, "traceEvents");
	bool whole = true;
	struct selection one = request->selection;
	for (one.location = 0; whole && one.location < trace->locations.count; one.location++)
		whole = !selection_has(&one, trace, one.location) ||
			write_location(&export, trace, &one);
	json_end_array(&export.json);
	json_string(&export.json, "displayTimeUnit", "ns");
	json_end_object(&export.json);
	fputc('\n', request->output);
	return whole;
}
