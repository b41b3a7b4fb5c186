/* The JSON trace format that the Perfetto UI opens: slices by thread or stream, and counters. */
#include "base/json_writer.h"
#include "report/output/exports/slices.h"
#include "report/output/request.h"

struct exporter {
	const struct trace *trace;
	struct json_writer json;
	/** What the innermost region has moved; its file is NONE if nothing. */
	struct event transfer;
	uint64_t totals_count;
};

/** The ids are our own, as those of the system may repeat. The names hold the real ones. */
static void begin_record(struct exporter *exporter, const char *phase, const char *name,
			 uint32_t location)
{
	json_begin_object(&exporter->json, NULL);
	json_string(&exporter->json, "ph", phase);
	if (name)
		json_string(&exporter->json, "name", name);
	json_unsigned(&exporter->json, "pid",
		      exporter->trace->locations.items[location].process + 1);
	json_unsigned(&exporter->json, "tid", exporter->trace->processes.count + location + 1);
}

static void begin_event(struct exporter *exporter, const char *phase, const char *name,
			const struct event *event)
{
	begin_record(exporter, phase, name, event->location);
	json_number(&exporter->json, "ts", (double)event->time / NS_PER_US);
}

static void end_with_arguments(struct exporter *exporter)
{
	json_end_object(&exporter->json);
	json_end_object(&exporter->json);
}

static void write_name(struct exporter *exporter, const char *kind, uint32_t location,
		       const char *name)
{
	begin_record(exporter, "M", kind, location);
	json_begin_object(&exporter->json, "args");
	json_string(&exporter->json, "name", name);
	end_with_arguments(exporter);
}

static void enter(void *data, const struct event *cause, uint32_t frame, bool own)
{
	struct exporter *exporter = data;
	const struct trace *trace = exporter->trace;
	const struct context *context = &trace->contexts.items[frame];
	begin_event(exporter, "B", trace->regions.items[context->region].name, cause);
	json_string(&exporter->json, "cat", own ? "region" : "stack");
	json_begin_object(&exporter->json, "args");
	if (context->line) {
		json_string(&exporter->json, "source", context->file);
		json_unsigned(&exporter->json, "line", context->line);
	}
	if (own && cause->file != NONE)
		json_string(&exporter->json, "path", trace->files.items[cause->file].path);
	if (own && cause->bytes)
		json_unsigned(&exporter->json, "bytes", cause->bytes);
	end_with_arguments(exporter);
}

static void leave(void *data, const struct event *cause, uint32_t frame, bool own)
{
	struct exporter *exporter = data;
	const struct trace *trace = exporter->trace;
	bool is_call = own && trace->regions.items[trace->contexts.items[frame].region].role ==
				      OTF2_REGION_ROLE_FILE_IO;
	begin_event(exporter, "E", NULL, cause);
	json_begin_object(&exporter->json, "args");
	if (is_call && exporter->transfer.file != NONE) {
		json_string(&exporter->json, "path",
			    trace->files.items[exporter->transfer.file].path);
		json_unsigned(&exporter->json, "bytes", exporter->transfer.bytes);
		exporter->transfer.file = NONE;
	}
	if (own && cause->error)
		json_unsigned(&exporter->json, "errno", cause->error);
	end_with_arguments(exporter);
}

static void write_counter(struct exporter *exporter, const struct event *event)
{
	const struct series *series = &exporter->trace->series.items[event->id];
	AUTO_FREE char *name =
		xasprintf("%s, %s", series->name,
			  *series->scope ? series->scope
					 : exporter->trace->locations.items[event->location].name);
	begin_event(exporter, "C", name, event);
	json_begin_object(&exporter->json, "args");
	json_number(&exporter->json, *series->unit ? series->unit : "value", event->value);
	end_with_arguments(exporter);
}

/** Totals overlap, so each is an asynchronous slice. */
static void write_totals(struct exporter *exporter, const struct event *event)
{
	const struct trace *trace = exporter->trace;
	const struct event_totals *totals = event->totals;
	struct json_writer *json = &exporter->json;
	AUTO_FREE char *name = xasprintf(
		"folded: %s", trace->regions.items[trace->contexts.items[event->id].region].name);
	exporter->totals_count++;
	for (int is_end = 0; is_end <= 1; is_end++) {
		struct event edge = { .time = is_end ? totals->end : totals->start,
				      .location = event->location };
		begin_event(exporter, is_end ? "e" : "b", name, &edge);
		json_string(json, "cat", "folded");
		json_unsigned(json, "id", exporter->totals_count);
		json_begin_object(json, "args");
		if (!is_end) {
			json_unsigned(json, "count", totals->values[TOTAL_COUNT]);
			json_unsigned(json, "time_ns", totals->values[TOTAL_TIME]);
			json_unsigned(json, "bytes", totals->values[TOTAL_BYTES]);
		}
		if (!is_end && event->file != NONE)
			json_string(json, "path", trace->files.items[event->file].path);
		end_with_arguments(exporter);
	}
}

static bool take(void *data, const struct event *event)
{
	struct exporter *exporter = data;
	if (event->kind == EVENT_IO_COMPLETE)
		exporter->transfer = *event;
	else if (event->kind == EVENT_METRIC)
		write_counter(exporter, event);
	else if (event->kind == EVENT_TOTALS)
		write_totals(exporter, event);
	return true;
}

static bool write_location(struct exporter *exporter, struct trace *trace,
			   const struct selection *selection)
{
	const struct location *location = &trace->locations.items[selection->location];
	write_name(exporter, "process_name", selection->location,
		   process_of(trace, selection->location)->name);
	write_name(exporter, "thread_name", selection->location, location->name);
	exporter->transfer.file = NONE;
	return read_slices(trace, selection, (struct slice_sink){ enter, leave, take, exporter });
}

bool write_perfetto(const struct request *request)
{
	struct trace *trace = request->trace;
	struct exporter exporter = { trace, .json.output = request->output };
	json_begin_object(&exporter.json, NULL);
	json_begin_array(&exporter.json, "traceEvents");
	bool whole = true;
	struct selection one = request->selection;
	for (one.location = 0; whole && one.location < trace->locations.count; one.location++)
		if (selection_has(&one, trace, one.location))
			whole = write_location(&exporter, trace, &one);
	json_end_array(&exporter.json);
	json_string(&exporter.json, "displayTimeUnit", "ns");
	json_end_object(&exporter.json);
	fputc('\n', request->output);
	return whole;
}
