/* The text report: the run, its findings, and then the tables. */
#include "report/formats/text.h"

#include "report/formats/printer.h"

static void (*const sections[])(const struct terminal *, const struct analysis *) = {
	put_ranks,	   put_accelerators, put_functions,    put_lines,
	put_instructions,  put_call_paths,   put_user_regions, put_threads,
	put_cpus,	   put_openmp,	     put_files,	       put_syscalls,
	put_block_devices, put_counters,     put_energy,       put_metrics,
};

void put_rest(const struct terminal *terminal, size_t count, size_t shown)
{
	if (count > shown)
		put_paragraph(terminal, 2, "and %s more, which --format json lists",
			      say_count(count - shown).text);
}

const char *short_file(const struct analysis *analysis, const char *path)
{
	return distinct_ending(path, analysis->source_files.items, analysis->source_files.count);
}

char *file_and_line(const struct analysis *analysis, struct place place, const char *suffix)
{
	return place.line
		       ? xasprintf("%s:%u%s", short_file(analysis, place.file), place.line, suffix)
		       : xstrdup("");
}

static void put_tracer_cost(const struct terminal *terminal, const struct analysis *analysis)
{
	const struct tracer_cost *cost = &analysis->tracer;
	if (!tracer_cost_is_large(analysis))
		return;
	put_paragraph(
		terminal, 0,
		"Recording took %s of the threads' time: %s in lo2s's library, %s waiting for "
		"its writer, and up to %s preempted by that. No finding counts this time. "
		"--no-openmp or --no-posix-io record less.",
		say_share(tracer_share(analysis)).text, say_time(cost->cpu_time).text,
		say_time(cost->wait_time).text, say_time(cost->preempted).text);
}

static void put_run(const struct terminal *terminal, const struct analysis *analysis)
{
	const struct trace *trace = analysis->trace;
	put_row(terminal, *trace->description ? trace->description : trace->anchor, "Trace of ");
	size_t threads = count_threads(analysis);
	AUTO_FREE char *window =
		analysis->selection.from
			? xasprintf(" from %s on", say_time(analysis->selection.from).text)
			: xstrdup("");
	AUTO_FREE char *cpus =
		analysis->cpus ? xasprintf(" on %u CPU%s", analysis->cpus, plural(analysis->cpus))
			       : xstrdup("");
	AUTO_FREE char *samples =
		analysis->whole.samples
			? xasprintf("%s sample%s of %s", say_count(analysis->whole.samples).text,
				    plural(analysis->whole.samples), trace->sample_event)
			: xstrdup("no samples");
	size_t watched = analysis->system.cpus.count;
	AUTO_FREE char *subject = watched && !threads
					  ? xasprintf("%zu CPU%s", watched, plural(watched))
					  : xasprintf("%s thread%s%s", say_count(threads).text,
						      plural(threads), cpus);
	AUTO_FREE char *cpu_time = analysis->cpu_time ? xasprintf(", %s of CPU time",
								  say_time(analysis->cpu_time).text)
						      : xstrdup("");
	put_paragraph(terminal, 0, "%s%s, %s%s, %s", say_time(analysis->duration).text, window,
		      subject, cpu_time, samples);
	if (analysis->paused)
		put_paragraph(terminal, 0, "Paused for %s, which the times below leave out.",
			      say_time(analysis->paused).text);
	const char *status = trace_property(trace, PROPERTY_EXIT_STATUS);
	if (status && strcmp(status, "0") != 0 && strcmp(status, UNKNOWN_EXIT_STATUS) != 0)
		put_paragraph(terminal, 0, "The program's exit status: %s", status);
	if (trace_property(trace, PROPERTY_RECOVERED))
		put_paragraph(terminal, 0, "Recording was interrupted; the run's end is missing.");
	if (trace->lost_events)
		put_paragraph(terminal, 0, "Lost events: %s. The figures below may be too low.",
			      say_count(trace->lost_events).text);
	put_tracer_cost(terminal, analysis);
}

static void put_place(const struct terminal *terminal, struct place place)
{
	AUTO_FREE char *function = shorten_function(place.function, terminal->width - 5);
	if (place.line)
		put_paragraph(terminal, 5, "%s:%u%s%s", place.file, place.line,
			      *function ? " in " : "", function);
	else if (*function)
		put_paragraph(terminal, 5, "In %s, for which the trace has no source lines",
			      function);
}

static void put_findings(const struct terminal *terminal, const struct analysis *analysis)
{
	put_heading(terminal, "Findings");
	if (!analysis->findings.count)
		put_paragraph(terminal, 2, "None. The tables below show where the time went.");
	size_t shown = min_u64(analysis->findings.count, MOST_ROWS - 1);
	for (size_t i = 0; i < shown; i++) {
		const struct finding *finding = &analysis->findings.items[i];
		if (i)
			fputc('\n', terminal->output);
		put_paragraph(terminal, 2, "%zu. %s: costs %s, %s of the run", i + 1,
			      finding->title, say_time(finding->cost).text,
			      say_share(ratio(finding->cost, recorded_time(analysis), 0)).text);
		put_place(terminal, finding->place);
		put_paragraph(terminal, 5, "%s", finding->evidence);
		put_paragraph(terminal, 5, "%s", finding->advice);
	}
	put_rest(terminal, analysis->findings.count, shown);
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

static void put_report(FILE *output, const struct analysis *analysis,
		       const struct analysis *baseline)
{
	struct terminal terminal = terminal_of(output);
	put_run(&terminal, analysis);
	put_findings(&terminal, analysis);
	if (baseline)
		put_comparison(&terminal, analysis, baseline);
	for (size_t i = 0; i < COUNT_OF(sections); i++)
		sections[i](&terminal, analysis);
	put_notes(&terminal, analysis->trace);
}

bool write_text(const struct request *request)
{
	return analyse_and_print(request, put_report);
}
