/* Counters by thread, region and function, with a column for each counter and quotient. */
#include <math.h>

#include "report/analysis/counters/counters.h"

#define NARROWEST_COLUMN 9
#define WIDEST_COLUMN 40

static void describe_column(struct row *row, const void *item)
{
	static const char *const kinds[] = {
		[COLUMN_TOTAL] = "total", [COLUMN_QUOTIENT] = "quotient", [COLUMN_SHARE] = "share"
	};
	const struct counter_column *column = item;
	row_field(row, "name", AS_STRING(column->name));
	row_field(row, "unit", AS_STRING(column->unit));
	row_field(row, "kind", AS_STRING(kinds[column->kind]));
}

static void describe_values(struct row *row, const void *item)
{
	const struct counter_results *results = row->table->context;
	for (size_t i = 0; i < results->columns.count; i++)
		row_field(row, results->columns.items[i].name,
			  AS_NUMBER(counter_value(results, item, i)));
}

static struct value for_page(const struct counter_column *column, double value)
{
	if (column->kind == COLUMN_SHARE)
		return AS_SHARE(value);
	if (strcmp(column->unit, "ns") != 0)
		return AS_NUMBER(value);
	bool is_valid = value >= 0 && value < 1e18;
	return value_if(is_valid, AS_TIME(is_valid ? (uint64_t)value : 0));
}

static struct value for_text(const struct counter_column *column, double value)
{
	if (!isfinite(value))
		return DASH;
	if (column->kind == COLUMN_SHARE)
		return AS_SHARE(value);
	if (column->kind == COLUMN_QUOTIENT)
		return AS_FORMATTED(value, "%.2f");
	if (value >= 0 && value < 1e18 && !strcmp(column->unit, "ns"))
		return AS_TIME((uint64_t)value);
	if (value >= 0 && value < 1e7 && !strcmp(column->unit, "#"))
		return AS_COUNT((uint64_t)llround(value));
	return AS_FORMATTED(value, "%.3g");
}

static void describe(struct row *row, const void *item)
{
	const struct counter_results *results = row->table->context;
	const struct counter_row *counted = item;
	row_detail(row, "name", row->table->label_heading, AS_STRING(counted->name));
	row_link(row, counted->source);
	for (size_t i = 0; i < results->columns.count; i++) {
		const struct counter_column *column = &results->columns.items[i];
		double value = counter_value(results, counted, i);
		const char *heading = row_text(row, "%.*s", WIDEST_COLUMN, column->name);
		int width = (int)max_u64(strlen(heading), NARROWEST_COLUMN);
		row_detail(row, NULL, column->name, for_page(column, value));
		row_text_column(row, heading, width, for_text(column, value));
	}
	if (row->table->items == results->tables[BY_FUNCTION].items)
		row->label.part = counted->name;
	row->nested = (struct table){ .key = "values",
				      TABLE_RECORD(counted),
				      .describe = describe_values,
				      .context = results };
}

static void add_counter_table(struct run *run, const struct counter_results *results,
			      enum counter_table which, const char *name, const char *title)
{
	static const char *const headings[] = {
		[BY_THREAD] = "Thread", [BY_REGION] = "Region", [BY_FUNCTION] = "Function"
	};
	struct table *table = add_table(run, name, title, &results->tables[which], describe);
	table->context = results;
	table->label_heading = headings[which];
	table->splits_columns = true;
}

void counters_add_tables(struct run *run, const struct counter_results *results)
{
	struct table *columns =
		add_table(run, "counters.columns", NULL, &results->columns, describe_column);
	columns->skips_page = columns->skips_text = true;
	add_counter_table(run, results, BY_THREAD, "counters.threads", "Counters by thread");
	add_counter_table(run, results, BY_REGION, "counters.regions",
			  "Counters by region: an estimate from the time in each");
	add_counter_table(run, results, BY_FUNCTION, "counters.functions",
			  "Counters by function: an estimate from the samples");
}
