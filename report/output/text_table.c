#include "report/output/text_table.h"

#include <ctype.h>

#include "report/analysis/core/run.h"
#include "report/analysis/core/short_names.h"
#include "report/analysis/core/units.h"

/* What a table that splits its columns leaves free. */
#define ROOM_FOR_NAMES 26

/** The cells that one block of a table shows. */
struct cell_range {
	size_t first, end;
};

void put_rest(const struct terminal *terminal, size_t count, size_t shown)
{
	if (count > shown)
		put_paragraph(terminal, 2, "and %s more, which --format json lists",
			      say_count(count - shown).text);
}

static const char *value_text(struct row *row, struct value value)
{
	if (value.type == VALUE_STRING && !value.is_missing)
		return pool_keep(&row->pool, printable(value.string));
	return pool_keep(&row->pool, xstrdup(say_value(value).text));
}

/** "Time" becomes "time", but "CPU" stays. */
static const char *heading_text(struct row *row, const char *heading)
{
	char *text = pool_keep(&row->pool, printable(heading));
	if (*text && islower((unsigned char)text[1]))
		*text = (char)tolower((unsigned char)*text);
	return text;
}

/** A figure that is too wide for its column uses the room of empty ones before it. */
static const char *join_figures(struct row *row, struct cell_range range, bool is_header)
{
	const char *line = "";
	int spaces = -1;
	for (size_t i = range.first; i < range.end; i++) {
		const struct cell *cell = &row->cells.items[i];
		if (!cell->width)
			continue;
		const char *text =
			is_header ? heading_text(row, cell->heading) : value_text(row, cell->value);
		if (cell->width < 0) {
			line = row_text(row, "%s  %*s", line, cell->width, text);
			spaces = 0;
			continue;
		}
		spaces += 1 + cell->width - (int)width_of(text);
		if (!*text)
			continue;
		int least = *line ? 1 : 0;
		line = row_text(row, "%s%*s%s", line, spaces > least ? spaces : least, "", text);
		spaces = 0;
	}
	return row_text(row, "%s%*s", line, spaces + 2, "");
}

static const char *or_empty(const char *text)
{
	return text ? text : "";
}

static void put_item(const struct terminal *terminal, struct row *row, const void *item,
		     struct cell_range range)
{
	row_load(row, item);
	const char *figures = join_figures(row, range, false);
	struct label label = row->label;
	if (!label.before && !label.part)
		label.before = value_text(row, row->cells.items[0].value);
	if (label.wraps) {
		put_hanging(terminal, row_text(row, "%s%*s", figures, label.indent, ""),
			    label.part);
		return;
	}
	const char *before = or_empty(label.before), *after = or_empty(label.after);
	size_t room = room_after(terminal, figures);
	room -= min_u64(room, width_of(before) + width_of(after));
	if (!label.shorten)
		label.shorten = shorten_function;
	AUTO_FREE char *part = label.shorten(or_empty(label.part), room);
	AUTO_FREE char *name = xasprintf("%s%s%s", before, part, after);
	put_row(terminal, figures, name);
	if (!row->nested.key)
		put_table(terminal, row->run, &row->nested);
}

/** The cells from @p first on that fit the terminal; at least one. */
static struct cell_range next_block(const struct terminal *terminal, const struct row *row,
				    size_t first)
{
	struct cell_range range = { first, row->cells.count };
	size_t used = 0;
	for (size_t i = first; row->table->splits_columns && i < range.end; i++) {
		size_t width = (size_t)abs(row->cells.items[i].width);
		if (!width)
			continue;
		if (used && ROOM_FOR_NAMES + used + width + 1 > terminal->width)
			range.end = i;
		used += width + 1;
	}
	return range;
}

static void put_rows(const struct terminal *terminal, const struct run *run,
		     const struct table *table, size_t shown)
{
	struct row row = { .run = run, .table = table, .is_text = true };
	struct cell_range range = { 0 };
	do {
		if (range.end)
			fputc('\n', terminal->output);
		row_load(&row, table->items);
		range = next_block(terminal, &row, range.end);
		const char *heading =
			table->label_heading ? table->label_heading : row.cells.items[0].heading;
		if (!table->has_no_header)
			put_row(terminal, join_figures(&row, range, true),
				heading_text(&row, heading));
		for (size_t i = 0; i < shown; i++)
			put_item(terminal, &row, table_item(table, i), range);
	} while (range.end < row.cells.count);
	if (!table->is_excerpt)
		put_rest(terminal, table->count, shown);
	if (table->total)
		put_item(terminal, &row, table->total, range);
	row_deinit(&row);
}

static size_t count_shown(const struct run *run, const struct table *table)
{
	size_t most =
		min_u64(table->count, table->text_rows ? table->text_rows : DEFAULT_TEXT_ROWS);
	struct row row = { .run = run, .table = table };
	size_t shown = 0;
	for (; shown < most; shown++) {
		row_load(&row, table_item(table, shown));
		if (row.is_minor)
			break;
	}
	row_deinit(&row);
	return shown;
}

void put_table(const struct terminal *terminal, const struct run *run, const struct table *table)
{
	enum code_view hidden =
		run->shows_libraries || !run->samples ? VIEW_OWN_CODE : VIEW_LIBRARIES;
	if (table->is_record || table->skips_text || table->view == hidden)
		return;
	size_t shown = count_shown(run, table);
	if (!shown && !table->notes.count)
		return;
	const char *title = table->text_title ? table->text_title : table->title;
	if (title && *title)
		put_heading(terminal, title);
	else if (title)
		fputc('\n', terminal->output);

	struct table sorted = *table;
	AUTO_FREE char *copy = NULL;
	if (table->text_order && shown < table->count) {
		copy = xmemdup(table->items, table->count * table->item_size);
		sort_descending(copy, table->count, table->item_size, table->text_order);
		sorted.items = copy;
	}
	if (shown)
		put_rows(terminal, run, &sorted, shown);
	array_for_each (note, &table->notes)
		put_paragraph(terminal, 2, "%s", *note);
}
