#include "report/analysis/core/table.h"

struct phrase say_value(struct value value)
{
	struct phrase phrase = { "" };
	if (value.is_missing)
		return phrase;
	switch (value.type) {
	case VALUE_COUNT:
		return say_count(value.whole);
	case VALUE_BYTES:
		return say_bytes(value.whole);
	case VALUE_TIME:
		return say_time(value.whole);
	case VALUE_SHARE:
	case VALUE_BAR:
		return say_share(value.number);
	case VALUE_NUMBER:
		snprintf(phrase.text, sizeof(phrase.text), value.format, value.number);
		return phrase;
	default:
		return phrase;
	}
}

void row_column(struct row *row, const char *key, const char *heading, int width,
		struct value value)
{
	array_append(&row->cells, (struct cell){ .key = key,
						 .heading = heading,
						 .width = width,
						 .is_on_page = true,
						 .value = value });
}

void row_detail(struct row *row, const char *key, const char *heading, struct value value)
{
	row_column(row, key, heading, 0, value);
}

void row_field(struct row *row, const char *key, struct value value)
{
	array_append(&row->cells, (struct cell){ .key = key, .value = value });
}

void row_text_column(struct row *row, const char *heading, int width, struct value value)
{
	if (row->is_text)
		array_append(&row->cells,
			     (struct cell){ .heading = heading, .width = width, .value = value });
}

void row_link(struct row *row, struct source_location source)
{
	struct value link = { .type = VALUE_SOURCE, .source = source };
	row_detail(row, NULL, "Source", value_if(*source.file, link));
}

void row_source(struct row *row, struct source_location source)
{
	row_link(row, source);
	row_field(row, "file", AS_STRING(source.file));
	row_field(row, "line", AS_COUNT(source.line));
}

void row_load(struct row *row, const void *item)
{
	pool_free(&row->pool);
	row->item = item;
	row->cells.count = 0;
	row->label = (struct label){ 0 };
	row->is_minor = false;
	row->nested = (struct table){ 0 };
	row->table->describe(row, item);
}

void row_deinit(struct row *row)
{
	pool_free(&row->pool);
	array_free(&row->cells);
}
