/* The tables of functions and of lines. */
#include "report/analysis/core/short_names.h"
#include "report/analysis/core/user_code.h"
#include "report/analysis/profile/cells.h"

static void describe_function(struct row *row, const void *item)
{
	const struct function *function = item;
	uint64_t whole = profile_of(row->run)->whole.amount;
	row_detail(row, "name", "Function", AS_STRING(function->name));
	struct source_location source = { .file = function->file, .line = function->line };
	row_source(row, source);
	row_detail(row, NULL, "Share", AS_BAR(ratio(function->self.amount, whole, 0)));
	row_amount(row, "self_time", "self_count", "Self", function->self.amount);
	row_amount(row, "total_time", "total_count", "Total", function->total.amount);
	row_amount(row, "wait_time", "wait_count", "Spinning", function->waiting);
	row_detail(row, "self_samples", "Samples", AS_COUNT(function->self.samples));
	row_field(row, "total_samples", AS_COUNT(function->total.samples));
	row_work(row, function->self.amount - function->waiting);
	row_text_column(row, "total", 9, as_short_amount(row->run, function->total.amount));

	const char *origin = base_name(*function->file ? function->file : function->binary);
	row->label.part = function->name;
	if (*function->file && function->line)
		row->label.after = row_text(row, "  %s", file_and_line(row, source, ""));
	else if (!strstr(function->name, origin))
		row->label.after = row_text(row, "  %s", origin);
}

static const char *text_title(struct run *run)
{
	if (run->measure == MEASURE_CPU_TIME)
		return "Functions, by CPU time";
	if (run->measure == MEASURE_ELAPSED_TIME)
		return "Functions, by time from enter to leave";
	return xasprintf("Functions, by %s of %s",
			 run->measure == MEASURE_EVENTS ? "count" : "samples",
			 run->trace->sample_event);
}

static void note_waiting(struct table *table, const struct run *run)
{
	uint64_t waiting = profile_of(run)->waiting, in_mpi = profile_of(run)->in_mpi;
	if (!is_time(run->measure) && waiting)
		table_add_note(table, "Self counts leave out %s in OpenMP waits and in MPI.",
			       say_value(as_short_amount(run, waiting)).text);
	else if (waiting > in_mpi)
		table_add_note(table, "Self times leave out %s of spinning in OpenMP waits.",
			       say_time(waiting - in_mpi).text);
	if (in_mpi && is_time(run->measure))
		table_add_note(table, "Self times leave out MPI's own code.");
}

static void describe_line(struct row *row, const void *item)
{
	const struct line *line = item;
	row_source(row, line->source);
	row_detail(row, "function", "Function", AS_STRING(line->source.function));
	row_weight(row, line->weight, line->waiting);
	row->label.before = file_and_line(row, line->source, "  ");
	row->label.part = line->source.function;
}

static void add_tables(struct state *state, struct run *run)
{
	(void)state;
	const struct profile *profile = profile_of(run);
	struct table *functions = add_table(run, "functions", title_with_measure(run, "Functions"),
					    &profile->functions, describe_function);
	functions->text_title = text_title(run);
	functions->is_excerpt = true;
	/* The page includes the waiting in its self times. */
	functions->notes_skip_page = true;
	note_waiting(functions, run);
	struct table *lines = add_table(run, "lines", "Lines", &profile->lines, describe_line);
	lines->is_excerpt = lines->has_no_header = true;
}

const struct analysis functions_analysis = { .add_tables = add_tables };
