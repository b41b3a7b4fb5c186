/* The tables of functions and of lines: the user's own, and all that were sampled. */
#include "report/analysis/core/short_names.h"
#include "report/analysis/core/user_code.h"
#include "report/analysis/profile/cells.h"
#include "report/analysis/profile/own_code.h"

#define LONGEST_CALLEE 30
#define LEAST_SHARE_IN_LIBRARIES 0.01

static void label_function(struct row *row, struct source_location source, const char *binary)
{
	const char *origin = base_name(*source.file ? source.file : binary);
	row->label.part = source.function;
	if (*source.file && source.line)
		row->label.after = row_text(row, "  %s", file_and_line(row, source, ""));
	else if (!strstr(source.function, origin))
		row->label.after = row_text(row, "  %s", origin);
}

static void describe_function(struct row *row, const void *item)
{
	const struct function *function = item;
	uint64_t whole = profile_of(row->run)->whole.amount;
	row_detail(row, "name", "Function", AS_STRING(function->name));
	struct source_location source = { function->file, function->name, function->line };
	row_source(row, source);
	row_detail(row, NULL, "Share", AS_BAR(ratio(function->self.amount, whole, 0)));
	row_amount(row, "self_time", "self_count", "Self", function->self.amount);
	row_amount(row, "total_time", "total_count", "Total", function->total.amount);
	row_amount(row, "wait_time", "wait_count", "Spinning", function->waiting);
	row_detail(row, "self_samples", "Samples", AS_COUNT(function->self.samples));
	row_field(row, "total_samples", AS_COUNT(function->total.samples));
	row_work(row, function->self.amount - function->waiting);
	row_text_column(row, "total", 9, as_short_amount(row->run, function->total.amount));
	label_function(row, source, function->binary);
}

static void row_libraries(struct row *row, const struct charged *charged)
{
	row_amount(row, "library_time", "library_count", "In libraries", charged->in_libraries);
	row_detail(row, "callee", "Mostly in",
		   value_if(charged->callee, AS_STRING(charged->callee ? charged->callee : "")));
}

static void describe_own_function(struct row *row, const void *item)
{
	const struct own_function *function = item;
	const struct charged *self = &function->self;
	const struct run *run = row->run;
	row_detail(row, "name", "Function", AS_STRING(function->source.function));
	row_source(row, function->source);
	row_detail(row, NULL, "Share",
		   AS_BAR(ratio(self->weight.amount, profile_of(run)->whole.amount, 0)));
	row_amount(row, "self_time", "self_count", "Self", self->weight.amount);
	row_amount(row, "total_time", "total_count", "Total", function->total);
	row_amount(row, "wait_time", "wait_count", "Spinning", self->waiting);
	row_libraries(row, self);
	row_work(row, self->work);
	row_text_column(row, "total", 9, as_short_amount(run, function->total_work));
	label_function(row, function->source, function->binary);
}

static void describe_own_line(struct row *row, const void *item)
{
	const struct own_line *line = item;
	const struct charged *charged = &line->charged;
	row_source(row, line->source);
	row_detail(row, "function", "Function", AS_STRING(line->source.function));
	row_weight(row, charged->weight, charged->waiting);
	row_libraries(row, charged);
	row->label.before = file_and_line(row, line->source, "  ");
	row->label.part = line->source.function;
	if (row->is_text && charged->in_callee > charged->work / 2) {
		AUTO_FREE char *callee = shorten_function(charged->callee, LONGEST_CALLEE);
		row->label.after = row_text(row, " > %s", callee);
	}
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

static void set_up_tables(struct run *run, struct table *functions, struct table *lines,
			  enum code_view view)
{
	functions->text_title = text_title(run);
	lines->text_title = "Lines";
	functions->line_note = "in all";
	functions->view = lines->view = view;
	functions->is_excerpt = lines->is_excerpt = lines->has_no_header = true;
	/* The page includes the waiting in its self times. */
	functions->notes_skip_page = true;
	note_waiting(functions, run);
}

static int compare_own_functions(const void *left, const void *right)
{
	const struct own_function *a = left, *b = right;
	int order = descending(a->self.work, b->self.work);
	return order ? order : descending(a->total, b->total);
}

static void add_own_tables(struct run *run)
{
	const struct own_code *code = own_code_of(run);
	ARRAY(struct own_function) sorted = { 0 };
	array_for_each (function, &code->functions)
		if (function->total)
			array_append(&sorted, *function);
	array_sort(&sorted, compare_own_functions);
	struct table *functions =
		add_table(run, "own_functions", title_with_measure(run, "Your functions"), &sorted,
			  describe_own_function);
	set_up_tables(run, functions,
		      add_table(run, "own_lines", "Your lines", &code->lines, describe_own_line),
		      VIEW_OWN_CODE);
	const struct profile *profile = profile_of(run);
	double share = ratio(code->in_libraries, profile->whole.amount - profile->waiting, 0);
	if (share >= LEAST_SHARE_IN_LIBRARIES)
		table_add_note(functions,
			       "Each function includes the libraries that it calls, which take %s "
			       "in all. --libraries shows their functions instead.",
			       say_share(share).text);
}

static void add_tables(struct state *state, struct run *run)
{
	(void)state;
	add_own_tables(run);
	const struct profile *profile = profile_of(run);
	struct table *functions = add_table(run, "functions", title_with_measure(run, "Functions"),
					    &profile->functions, describe_function);
	set_up_tables(run, functions,
		      add_table(run, "lines", "Lines", &profile->lines, describe_line),
		      VIEW_LIBRARIES);
}

const struct analysis functions_analysis = { .add_tables = add_tables };
