/* The table of blocked time, by line and reason. */
#include "report/analysis/core/user_code.h"
#include "report/analysis/waits/waits.h"

#define MOST_TEXT_ROWS 6

struct blocked_row {
	struct source_location source;
	enum wait_reason reason;
	const char *call, *variable;
	uint64_t time;
};

typedef ARRAY(struct blocked_row) blocked_rows;

static struct blocked_row row_of(const struct run *run, const struct thread_wait *wait)
{
	AUTO_FREE char *variable = awaited_variable(run, wait->context);
	/* An unseen wait may lie anywhere in the region that is open. */
	return (struct blocked_row){ wait->reason == REASON_UNKNOWN
					     ? UNKNOWN_SOURCE
					     : user_source(run, wait->context),
				     wait->reason, library_call_at(run, wait->context),
				     .variable = variable ? intern_copy(run, variable) : NULL };
}

static blocked_rows sum_rows(const struct run *run)
{
	blocked_rows rows = { 0 };
	struct string_set keys = { 0 };
	struct hash_map row_of_context = { 0 };
	array_for_each (wait, waits_of(run)) {
		uint64_t number = hash_map_get(&row_of_context, wait->context, wait->reason);
		if (!number) {
			struct blocked_row row = row_of(run, wait);
			AUTO_FREE char *key =
				xasprintf("%d %u %s\n%s\n%s\n%p", row.reason, row.source.line,
					  row.source.file, row.source.function, row.call,
					  (const void *)row.variable);
			number = 1 + string_set_add(&keys, key, strlen(key));
			hash_map_put(&row_of_context, wait->context, wait->reason, number);
			if (number > rows.count)
				array_append(&rows, row);
		}
		if (number - 1 < rows.count)
			rows.items[number - 1].time += wait->time;
	}
	string_set_free(&keys);
	hash_map_free(&row_of_context);
	array_sort_by(&rows, time);
	return rows;
}

static void describe(struct row *row, const void *item)
{
	const struct blocked_row *blocked = item;
	const char *call = blocked->reason == REASON_PAGE_FAULT ? PAGE_FAULTS_NAME : blocked->call;
	row_source(row, blocked->source);
	row_detail(row, "function", "Function", AS_STRING(blocked->source.function));
	row_column(row, "time", "Time", 9, AS_TIME(blocked->time));
	row_column(row, "reason", "Reason", -9, AS_STRING(wait_reason_name(blocked->reason)));
	row_detail(row, "call", "Call", AS_STRING(call));
	row_detail(row, "variable", "Variable",
		   AS_STRING(blocked->variable ? blocked->variable : ""));
	row->label.before = file_and_line(row, blocked->source, "  ");
	row->label.part = blocked->reason == REASON_UNKNOWN ? "waits whose stacks were not read"
							    : blocked->source.function;
	const char *arrow = *call && *blocked->source.function ? " > " : "";
	row->label.after = blocked->variable
				   ? row_text(row, "%s%s(%s)", arrow, call, blocked->variable)
				   : row_text(row, "%s%s", arrow, call);
}

static void add_tables(struct state *state, struct run *run)
{
	(void)state;
	blocked_rows rows = sum_rows(run), shown = { 0 };
	const char *title = "Blocked time, summed over threads";
	/* Waits in OpenMP, MPI and accelerators have tables of their own. */
	array_for_each (row, &rows)
		if (row->reason < REASON_OPENMP && row->time > recorded_time(run) / 100)
			array_append(&shown, *row);
	array_keep_if(row, &rows, row->time);
	struct table *table = add_table(run, "blocked", title, &rows, describe);
	table->skips_text = true;
	table->line_note = "blocked";
	table = add_table(run, NULL, title, &shown, describe);
	table->skips_page = true;
	table->label_heading = "where";
	table->text_rows = MOST_TEXT_ROWS;
}

const struct analysis blocked_table_analysis = { .add_tables = add_tables };
