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

char *line_and_function(struct place place)
{
	return place.line
		       ? xasprintf("%s:%u  %s", base_name(place.file), place.line, place.function)
		       : xstrdup(place.function);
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
	put_paragraph(terminal, 0, "%s%s, %s, %s", say_time(analysis->duration).text, window,
		      subject, samples);
	if (analysis->paused)
		put_paragraph(terminal, 0, "Paused for %s, which the times below leave out.",
			      say_time(analysis->paused).text);
	const char *status = trace_property(trace, "LO2S::EXIT_STATUS");
	if (status && strcmp(status, "0") != 0 && strcmp(status, "unknown") != 0)
		put_paragraph(terminal, 0, "The program's exit status: %s", status);
	if (trace_property(trace, "LO2S::RECOVERED"))
		put_paragraph(terminal, 0, "Recording was interrupted; the run's end is missing.");
	if (trace->lost_events)
		put_paragraph(terminal, 0, "Lost events: %s. The figures below may be too low.",
			      say_count(trace->lost_events).text);
}

static void put_findings(const struct terminal *terminal, const struct analysis *analysis)
{
	put_heading(terminal, "Findings");
	if (!analysis->findings.count)
		put_paragraph(terminal, 2, "None. The tables below show where the time went.");
	size_t shown = min_u64(analysis->findings.count, MOST_ROWS - 1);
	for (size_t i = 0; i < shown; i++) {
		const struct finding *finding = &analysis->findings.items[i];
		struct place place = finding->place;
		if (i)
			fputc('\n', terminal->output);
		put_paragraph(terminal, 2, "%zu. %s: costs %s, %s of the run", i + 1,
			      finding->title, say_time(finding->cost).text,
			      say_share(ratio(finding->cost, analysis->duration, 0)).text);
		if (place.line)
			put_paragraph(terminal, 5, "%s:%u%s%s", place.file, place.line,
				      *place.function ? " in " : "", place.function);
		else
			put_paragraph(terminal, 5, "%s%sno source line; build with -g to get one",
				      place.function, *place.function ? ": " : "");
		put_paragraph(terminal, 5, "%s", finding->evidence);
		put_paragraph(terminal, 5, "%s", finding->advice);
	}
	put_rest(terminal, analysis->findings.count, shown);
}

static void put_notes(const struct terminal *terminal, const struct trace *trace)
{
	const char *notes = trace_property(trace, "LO2S::NOTES");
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
