#include "report/output/json.h"

#include "report/analysis/core/findings.h"
#include "report/analysis/profile/profile.h"
#include "report/output/request.h"

static void put_summary(struct json_writer *json, const struct run *run)
{
	const struct trace *trace = run->trace;
	json_string(json, "command", trace->description);
	json_string(json, "host", trace->processes.count ? trace->processes.items[0].host : "");
	json_seconds(json, "duration", run->duration);
	json_seconds(json, "paused", run->paused);
	json_seconds(json, "from", run->selection.from);
	json_unsigned(json, "lost_events", trace->lost_events);
	json_begin_array(json, "notes");
	const char *notes = trace_property(trace, PROPERTY_NOTES);
	AUTO_FREE char *copy = xstrdup(notes ? notes : "");
	for (char *rest = copy, *note; (note = strsep(&rest, "\n"));)
		if (*note)
			json_string(json, NULL, note);
	json_end_array(json);
	json_bool(json, "recovered", trace_property(trace, PROPERTY_RECOVERED));
	json_string(json, "exit_status", trace_property(trace, PROPERTY_EXIT_STATUS));
	json_unsigned(json, "samples", run->samples);
	json_string(json, "sample_event", trace->sample_event);
	static const char *const measures[] = { [MEASURE_CPU_TIME] = "cpu_time",
						[MEASURE_ELAPSED_TIME] = "elapsed_time",
						[MEASURE_EVENTS] = "events",
						[MEASURE_SAMPLES] = "samples" };
	json_string(json, "measure", measures[run->measure]);
	json_value(json, "cpu_time", value_if(run->cpu_time, AS_TIME(run->cpu_time)));
	if (!is_time(run->measure))
		json_unsigned(json, "count", profile_of(run)->whole.amount);
	json_seconds(json, "other_work", run->other_work);
	json_unsigned(json, "cpus", run->cpus);
}

static void put_tracer(struct json_writer *json, const struct run *run)
{
	json_begin_object(json, "tracer");
	json_seconds(json, "cpu_time", run->tracer.cpu_time);
	json_seconds(json, "wait_time", run->tracer.wait_time);
	json_seconds(json, "preempted", run->tracer.preempted);
	json_number(json, "share", tracer_share(run));
	json_bool(json, "is_large", tracer_cost_is_large(run));
	json_end_object(json);
}

static void put_findings(struct json_writer *json, const struct run *run)
{
	json_begin_array(json, "findings");
	array_for_each (finding, &run->findings) {
		json_begin_object(json, NULL);
		json_string(json, "kind", finding->kind->name);
		if (finding->rank != NO_RANK)
			json_integer(json, "rank", finding->rank);
		json_string(json, "title", finding->kind->title);
		json_seconds(json, "cost", finding->cost);
		json_number(json, "share", ratio(finding->cost, recorded_time(run), 0));
		json_string(json, "file", finding->source.file);
		json_unsigned(json, "line", finding->source.line);
		json_string(json, "function", finding->source.function);
		json_unsigned(json, "places", finding->places);
		json_string(json, "evidence", finding->evidence);
		json_string(json, "advice", finding->kind->advice);
		json_end_object(json);
	}
	json_end_array(json);
}

void json_value(struct json_writer *json, const char *key, struct value value)
{
	if (value.is_missing) {
		json_null(json, key);
		return;
	}
	switch (value.type) {
	case VALUE_STRING:
		json_string(json, key, value.string);
		break;
	case VALUE_SOURCE:
		json_begin_array(json, key);
		json_string(json, NULL, value.source.file);
		json_unsigned(json, NULL, value.source.line);
		json_end_array(json);
		break;
	case VALUE_COUNT:
	case VALUE_BYTES:
		json_unsigned(json, key, value.whole);
		break;
	case VALUE_TIME:
		json_seconds(json, key, value.whole);
		break;
	case VALUE_TIME_CHANGE:
		json_number(json, key, value.number / NS_PER_S);
		break;
	case VALUE_NUMBER:
	case VALUE_SHARE:
	case VALUE_BAR:
		json_number(json, key, value.number);
		break;
	}
}

static void put_table(struct json_writer *json, const struct run *run, const struct table *table);

static void put_members(struct json_writer *json, const struct row *row)
{
	array_for_each (cell, &row->cells)
		if (cell->key)
			json_value(json, cell->key, cell->value);
	if (row->nested.key)
		put_table(json, row->run, &row->nested);
}

static void put_object(struct json_writer *json, const char *key, const struct row *row)
{
	json_begin_object(json, key);
	put_members(json, row);
	json_end_object(json);
}

static void put_table(struct json_writer *json, const struct run *run, const struct table *table)
{
	struct row row = { .run = run, .table = table };
	if (table->is_record) {
		row_load(&row, table->items);
		if (table->key)
			put_object(json, table->key, &row);
		else
			put_members(json, &row);
	} else {
		json_begin_array(json, table->key);
		for (size_t i = 0; i < table->count; i++) {
			row_load(&row, table_item(table, i));
			if (table->is_list)
				json_value(json, NULL, row.cells.items[0].value);
			else
				put_object(json, NULL, &row);
		}
		json_end_array(json);
	}
	row_deinit(&row);
}

static void put_tables(struct json_writer *json, const struct run *run, bool has_rows)
{
	const char *open_group = "";
	for (size_t i = 0; i < run->tables.count; i++) {
		const struct table *table = run->tables.items[i];
		if (!table->is_record && (!has_rows || !table->key))
			continue;
		const char *group = table->group ? table->group : "";
		if (strcmp(group, open_group) != 0) {
			if (*open_group)
				json_end_object(json);
			if (*group)
				json_begin_object(json, group);
			open_group = group;
		}
		put_table(json, run, table);
	}
	if (*open_group)
		json_end_object(json);
}

void json_run(struct json_writer *json, const char *key, const struct run *run, bool has_rows)
{
	json_begin_object(json, key);
	put_summary(json, run);
	put_tracer(json, run);
	put_findings(json, run);
	put_tables(json, run, has_rows);
	json_end_object(json);
}

void print_json(FILE *output, const struct run *run)
{
	json_run(&(struct json_writer){ .output = output }, NULL, run, true);
	fputc('\n', output);
}
