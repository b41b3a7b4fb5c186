/* The HTML report: the files of page/, which the build has joined, around one JSON object. */
#include "report/output/html/parts.h"
#include "report/output/json.h"
#include "report/output/request.h"

#define DATA_MARK "<!--data-->"

__asm__(".pushsection .rodata\n"
	"page_template: .incbin \"" PAGE_TEMPLATE "\"\n"
	".byte 0\n"
	".popsection");
extern const char page_template[] __attribute__((visibility("hidden")));

/** Names of formats in page/text.js, and of the two that tables.js draws itself. */
static const char *const type_names[] = {
	[VALUE_STRING] = "text", [VALUE_SOURCE] = "source", [VALUE_COUNT] = "count",
	[VALUE_BYTES] = "bytes", [VALUE_TIME] = "seconds",  [VALUE_NUMBER] = "number",
	[VALUE_SHARE] = "share", [VALUE_BAR] = "bar",	    [VALUE_TIME_CHANGE] = "change",
};

static void put_columns(struct json_writer *json, struct row *row)
{
	row_load(row, row->table->items);
	json_begin_object(json, "columns");
	array_for_each (cell, &row->cells) {
		if (!cell->is_on_page)
			continue;
		json_begin_object(json, cell->key ? cell->key : cell->heading);
		json_string(json, "heading", cell->heading);
		json_string(json, "type", type_names[cell->value.type]);
		json_end_object(json);
	}
	json_end_object(json);
}

static void put_item(struct json_writer *json, struct row *row, const void *item)
{
	row_load(row, item);
	json_begin_array(json, NULL);
	array_for_each (cell, &row->cells)
		if (cell->is_on_page)
			json_value(json, NULL, cell->value);
	json_end_array(json);
}

static void put_table(struct json_writer *json, const struct run *run, const struct table *table)
{
	json_begin_object(json, NULL);
	json_string(json, "id", table->page_id);
	json_string(json, "title", table->title);
	json_string(json, "line_note", table->line_note);
	json_bool(json, "has_total", table->total);
	json_bool(json, "opens_report", table->opens_report);
	json_begin_array(json, "notes");
	for (size_t i = 0; !table->notes_skip_page && i < table->notes.count; i++)
		json_string(json, NULL, table->notes.items[i]);
	json_end_array(json);
	json_unsigned(json, "omitted", excess(table->count, MOST_ROWS));
	struct row row = { .run = run, .table = table };
	put_columns(json, &row);
	json_begin_array(json, "rows");
	if (table->total)
		put_item(json, &row, table->total);
	for (size_t i = 0; i < min_u64(table->count, MOST_ROWS); i++)
		put_item(json, &row, table_item(table, i));
	json_end_array(json);
	json_end_object(json);
	row_deinit(&row);
}

/** Any table, as page/tables.js draws it. */
static void json_tables(struct json_writer *json, const struct run *run)
{
	json_begin_array(json, "tables");
	array_for_each (table, &run->tables)
		if (is_on_page(*table))
			put_table(json, run, *table);
	json_end_array(json);
}

static void write_page(const struct request *request, struct run *run,
		       const struct timeline *timeline)
{
	const char *mark = strstr(page_template, DATA_MARK);
	fwrite(page_template, 1, (size_t)(mark - page_template), request->output);

	uint64_t from = request->selection.from;
	uint64_t to = min_u64(request->selection.to, request->trace->duration);
	struct json_writer json = { .output = request->output };
	json_begin_object(&json, NULL);
	json_unsigned(&json, "from", from);
	json_unsigned(&json, "to", to);
	json_bool(&json, "is_part", from || to < request->trace->duration);
	json_run(&json, "analysis", run, false);
	json_tables(&json, run);
	json_timeline(&json, run, timeline);
	json_matrix(&json, run);
	json_flame(&json, run);
	json_sources(&json, run);
	json_end_object(&json);

	fputs(mark + strlen(DATA_MARK), request->output);
}

bool write_html(const struct request *request)
{
	/* It lasts until the program exits, as the run does. */
	static struct timeline timeline;
	timeline_init(&timeline, request->trace, &request->selection);
	struct run *run = analyse_request(request, &(struct observer){ timeline_add, &timeline });
	if (!run)
		return false;
	timeline_finish(&timeline);
	write_page(request, run, &timeline);
	return true;
}
