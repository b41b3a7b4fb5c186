/* Counters by thread, region and function. */
#include <math.h>

#include "report/formats/text.h"

enum {
	NARROWEST_COLUMN = 9,
	WIDEST_COLUMN = 40,
	ROOM_FOR_NAMES = 26,
};

static struct phrase say_value(const struct counter_column *column, double value)
{
	struct phrase phrase = { "-" };
	if (!isfinite(value))
		return phrase;
	if (column->kind == COLUMN_SHARE)
		return say_share(value);
	bool is_whole = column->kind == COLUMN_TOTAL && value >= 0;
	if (is_whole && value < 1e18 && !strcmp(column->unit, "ns"))
		return say_time((uint64_t)value);
	if (is_whole && value < 1e7 && !strcmp(column->unit, "#"))
		return say_count((uint64_t)llround(value));
	snprintf(phrase.text, sizeof(phrase.text), column->kind == COLUMN_TOTAL ? "%.3g" : "%.2f",
		 value);
	return phrase;
}

/** One line's cells from @p first on, as many as fit. @param row NULL for the headings. */
static size_t put_cells(const struct terminal *terminal, const struct counter_results *counters,
			const struct counter_row *row, struct label label, size_t first)
{
	AUTO_FREE char *line = xstrdup("");
	size_t column = first;
	for (size_t used = ROOM_FOR_NAMES; column < counters->columns.count; column++) {
		const struct counter_column *about = &counters->columns.items[column];
		AUTO_FREE char *heading = printable(about->name);
		size_t width = min_u64(max_u64(strlen(heading), NARROWEST_COLUMN), WIDEST_COLUMN);
		used += width + 1;
		if (column > first && used > terminal->width)
			break;
		struct phrase value =
			say_value(about, row ? counter_value(counters, row, column) : 0);
		AUTO_FREE char *before = line;
		line = xasprintf("%s%*.*s ", before, (int)width, (int)width,
				 row ? value.text : heading);
	}
	put_label_row(terminal, label, "%s ", line);
	return column;
}

void put_counters(const struct terminal *terminal, const struct analysis *analysis)
{
	static const struct {
		const char *noun, *remark;
	} titles[COUNTER_TABLES] = {
		[BY_THREAD] = { "thread", "" },
		[BY_REGION] = { "region", ": an estimate from the time in each" },
		[BY_FUNCTION] = { "function", ": an estimate from the samples" },
	};
	const struct counter_results *counters = &analysis->counters;
	for (size_t table = 0; table < COUNTER_TABLES; table++) {
		const counter_rows *rows = &counters->tables[table];
		if (!rows->count)
			continue;
		put_heading(terminal, "Counters by %s%s", titles[table].noun, titles[table].remark);
		for (size_t first = 0, next; first < counters->columns.count; first = next) {
			if (first)
				fputc('\n', terminal->output);
			next = put_cells(terminal, counters, NULL,
					 function_label(titles[table].noun, "", ""), first);
			for (size_t i = 0; i < min_u64(rows->count, MOST_ROWS); i++) {
				const char *name = rows->items[i].name;
				struct label label = table == BY_FUNCTION
							     ? function_label("", name, "")
							     : function_label(name, "", "");
				put_cells(terminal, counters, &rows->items[i], label, first);
			}
		}
		put_rest(terminal, rows->count, MOST_ROWS);
	}
}
