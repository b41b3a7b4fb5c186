/* The text report: the run, its findings, and then the tables. */
#include "report/analysis/core/findings.h"
#include "report/analysis/core/short_names.h"
#include "report/analysis/core/units.h"
#include "report/output/request.h"
#include "report/output/text_table.h"

#define MOST_FINDINGS 9

static void put_tracer_cost(const struct terminal *terminal, const struct run *run)
{
	const struct tracer_cost *cost = &run->tracer;
	if (!tracer_cost_is_large(run))
		return;
	put_paragraph(
		terminal, 0,
		"Recording took %s of the threads' time: %s in lo2s's library, %s waiting for "
		"its writer, and up to %s preempted by that. No finding counts this time. "
		"--no-openmp or --no-posix-io record less.",
		say_share(tracer_share(run)).text, say_time(cost->cpu_time).text,
		say_time(cost->wait_time).text, say_time(cost->preempted).text);
}

/** "1.20 s, 2 threads on 2 CPUs, 2.31 s of CPU time, 2,300 samples of cpu-clock" */
static void put_totals(const struct terminal *terminal, const struct run *run)
{
	memory_pool pool = { 0 };
	const char *line = pool_printf(&pool, "%s", say_time(run->duration).text);
	if (run->selection.from)
		line = pool_printf(&pool, "%s from %s on", line,
				   say_time(run->selection.from).text);
	size_t threads = run->listed_threads, recorded_cpus = run->recorded_cpus;
	if (recorded_cpus && !threads) {
		line = pool_printf(&pool, "%s, %zu CPU%s", line, recorded_cpus,
				   plural(recorded_cpus));
	} else {
		line = pool_printf(&pool, "%s, %s thread%s", line, say_count(threads).text,
				   plural(threads));
		if (run->cpus)
			line = pool_printf(&pool, "%s on %u CPU%s", line, run->cpus,
					   plural(run->cpus));
	}
	if (run->cpu_time)
		line = pool_printf(&pool, "%s, %s of CPU time", line, say_time(run->cpu_time).text);
	if (run->samples)
		put_paragraph(terminal, 0, "%s, %s sample%s of %s", line,
			      say_count(run->samples).text, plural(run->samples),
			      run->trace->sample_event);
	else
		put_paragraph(terminal, 0, "%s, no samples", line);
	pool_free(&pool);
}

static void put_summary(const struct terminal *terminal, const struct run *run)
{
	const struct trace *trace = run->trace;
	put_row(terminal, "Trace of ", *trace->description ? trace->description : trace->anchor);
	put_totals(terminal, run);
	if (run->paused)
		put_paragraph(terminal, 0, "Paused for %s, which the times below leave out.",
			      say_time(run->paused).text);
	const char *status = trace_property(trace, PROPERTY_EXIT_STATUS);
	if (status && strcmp(status, "0") != 0 && strcmp(status, UNKNOWN_EXIT_STATUS) != 0)
		put_paragraph(terminal, 0, "The program's exit status: %s", status);
	if (trace_property(trace, PROPERTY_RECOVERED))
		put_paragraph(terminal, 0, "Recording was interrupted; the run's end is missing.");
	if (trace->lost_events)
		put_paragraph(terminal, 0, "Lost events: %s. The figures below may be too low.",
			      say_count(trace->lost_events).text);
	if (run->folded_instances)
		put_paragraph(terminal, 0,
			      "%s short regions, calls and switches are folded into totals. "
			      "Nothing is lost by that: the figures below include them.",
			      say_count(run->folded_instances).text);
	put_tracer_cost(terminal, run);
}

static void put_source(const struct terminal *terminal, struct source_location source)
{
	AUTO_FREE char *function = shorten_function(source.function, terminal->width - 5);
	if (source.line)
		put_paragraph(terminal, 5, "%s:%u%s%s", source.file, source.line,
			      *function ? " in " : "", function);
	else if (*function)
		put_paragraph(terminal, 5, "In %s, for which the trace has no source lines",
			      function);
}

static void put_findings(const struct terminal *terminal, const struct run *run)
{
	put_heading(terminal, "Findings");
	if (!run->findings.count)
		put_paragraph(terminal, 2, "None. The tables below show where the time went.");
	size_t shown = min_u64(run->findings.count, MOST_FINDINGS);
	for (size_t i = 0; i < shown; i++) {
		const struct finding *finding = &run->findings.items[i];
		if (i)
			fputc('\n', terminal->output);
		put_paragraph(terminal, 2, "%zu. %s: costs %s, %s of the run", i + 1,
			      finding->kind->title, say_time(finding->cost).text,
			      say_share(ratio(finding->cost, recorded_time(run), 0)).text);
		put_source(terminal, finding->source);
		put_paragraph(terminal, 5, "%s", finding->evidence);
		put_paragraph(terminal, 5, "%s", finding->kind->advice);
	}
	put_rest(terminal, run->findings.count, shown);
}

static void put_notes(const struct terminal *terminal, const struct trace *trace)
{
	const char *notes = trace_property(trace, PROPERTY_NOTES);
	if (!notes || !*notes)
		return;
	put_heading(terminal, "Notes from the recording");
	AUTO_FREE char *copy = xstrdup(notes);
	for (char *rest = copy, *note; (note = strsep(&rest, "\n"));)
		put_paragraph(terminal, 2, "%s", note);
}

void print_text(FILE *output, const struct run *run)
{
	struct terminal terminal = terminal_of(output);
	put_summary(&terminal, run);
	array_for_each (table, &run->tables)
		if ((*table)->opens_report)
			put_table(&terminal, run, *table);
	put_findings(&terminal, run);
	array_for_each (table, &run->tables)
		if (!(*table)->opens_report)
			put_table(&terminal, run, *table);
	put_notes(&terminal, run->trace);
}
