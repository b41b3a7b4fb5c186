/* Functions, lines and call paths, and how they differ from a baseline's. */
#include "report/analysis/comparison.h"
#include "report/formats/call_path.h"
#include "report/formats/text.h"

#define LEAST_SHARE 0.005
enum {
	MOST_INSTRUCTIONS = 5,
	MOST_PATHS = 5,
	MOST_FRAMES = 8,
	LONGEST_FRAME = 40,
};

static double share_of_work(const struct analysis *analysis, uint64_t time)
{
	return ratio(time, analysis->whole.amount - analysis->waiting, 0);
}

static struct phrase say_amount(const struct analysis *analysis, uint64_t amount)
{
	if (is_time(analysis->measure))
		return say_time(amount);
	struct phrase phrase = say_count(amount);
	if (amount >= 10000000)
		snprintf(phrase.text, sizeof(phrase.text), "%.2e", (double)amount);
	return phrase;
}

/** The caller frees it. */
static char *describe_measure(const struct analysis *analysis)
{
	if (is_time(analysis->measure))
		return xstrdup(analysis->measure == MEASURE_CPU_TIME ? "CPU time"
								     : "time from enter to leave");
	return xasprintf("%s of %s", analysis->measure == MEASURE_EVENTS ? "count" : "samples",
			 analysis->trace->sample_event);
}

static bool is_hot(const struct analysis *analysis, size_t rank, uint64_t time)
{
	return time && rank < MOST_ROWS && (!rank || share_of_work(analysis, time) >= LEAST_SHARE);
}

/** The caller frees it. */
static char *describe_origin(const struct analysis *analysis, const struct function *function)
{
	if (*function->file && function->line)
		return xasprintf("  %s:%u", short_file(analysis, function->file), function->line);
	const char *origin = base_name(*function->file ? function->file : function->binary);
	return strstr(function->name, origin) ? xstrdup("") : xasprintf("  %s", origin);
}

void put_functions(const struct terminal *terminal, const struct analysis *analysis)
{
	if (!analysis->whole.amount)
		return;
	AUTO_FREE char *measure = describe_measure(analysis);
	put_heading(terminal, "Functions, by %s", measure);
	put_row(terminal, "function", "%9s %6s %9s  ", "self", "share", "total");
	for (size_t i = 0; i < analysis->functions.count; i++) {
		const struct function *function = &analysis->functions.items[i];
		uint64_t work = function->self.amount - function->waiting;
		if (!is_hot(analysis, i, work))
			break;
		AUTO_FREE char *origin = describe_origin(analysis, function);
		put_label_row(terminal, function_label("", function->name, origin), "%9s %6s %9s  ",
			      say_amount(analysis, work).text,
			      say_share(share_of_work(analysis, work)).text,
			      say_amount(analysis, function->total.amount).text);
	}
	uint64_t in_mpi = analysis->mpi.mpi_time;
	if (!is_time(analysis->measure) && analysis->waiting)
		put_paragraph(terminal, 2, "Self counts leave out %s in OpenMP waits and in MPI.",
			      say_amount(analysis, analysis->waiting).text);
	else if (analysis->waiting > in_mpi)
		put_paragraph(terminal, 2, "Self times leave out %s of spinning in OpenMP waits.",
			      say_time(analysis->waiting - in_mpi).text);
	if (in_mpi)
		put_paragraph(terminal, 2, "Self times leave out %s in MPI.",
			      say_time(in_mpi).text);
}

void put_lines(const struct terminal *terminal, const struct analysis *analysis)
{
	for (size_t i = 0; i < analysis->lines.count; i++) {
		const struct line *line = &analysis->lines.items[i];
		uint64_t work = line->weight.amount - line->waiting;
		if (!is_hot(analysis, i, work))
			break;
		if (!i)
			put_heading(terminal, "Lines");
		AUTO_FREE char *where = file_and_line(analysis, line->place, "  ");
		put_label_row(terminal, function_label(where, line->place.function, ""),
			      "%9s %6s  ", say_amount(analysis, work).text,
			      say_share(share_of_work(analysis, work)).text);
	}
}

void put_instructions(const struct terminal *terminal, const struct analysis *analysis)
{
	for (size_t i = 0; i < min_u64(analysis->instructions.count, MOST_INSTRUCTIONS); i++) {
		const struct instruction *instruction = &analysis->instructions.items[i];
		struct place place = instruction->line.place;
		uint64_t work = instruction->line.weight.amount - instruction->line.waiting;
		if (!is_hot(analysis, i, work))
			break;
		if (!i)
			put_heading(terminal, "Instructions");
		AUTO_FREE char *where = file_and_line(analysis, place, "");
		AUTO_FREE char *before = xasprintf("%-32s  %s", instruction->text, where);
		put_label_row(terminal,
			      function_label(before, place.line ? "" : place.function, ""),
			      "%9s %6s  ", say_amount(analysis, work).text,
			      say_share(share_of_work(analysis, work)).text);
	}
}

/** Starts at the user's first frame, and skips the middle of a deep path. */
static char *join_frames(const call_path *frames)
{
	/* The entry point of a stripped program passes for its own code. */
	size_t first = frames->count > 2 &&
		       !strncmp(frames->items[1]->name, "__libc_start", strlen("__libc_start"));
	while (first < frames->count && !frames->items[first]->is_users)
		first++;
	first = first < frames->count ? first : 0;
	size_t last_users = frames->count - 1;
	while (last_users > first && !frames->items[last_users]->is_users)
		last_users--;
	char *text = xstrdup("");
	bool is_skipping = false;
	for (size_t i = first; i < frames->count; i++) {
		bool is_shown = frames->count - first <= MOST_FRAMES || i < first + 2 ||
				(i + 3 > last_users && i <= last_users + 1) ||
				i + 2 >= frames->count;
		if (is_shown || !is_skipping) {
			AUTO_FREE char *before = text;
			AUTO_FREE char *name = shorten_function(
				is_shown ? frames->items[i]->name : "...", LONGEST_FRAME);
			text = xasprintf("%s%s%s", before, i > first ? " > " : "", name);
		}
		is_skipping = !is_shown;
	}
	return text;
}

void put_call_paths(const struct terminal *terminal, const struct analysis *analysis)
{
	call_path frames = { 0 };
	for (size_t i = 0; i < min_u64(analysis->hot_paths.count, MOST_PATHS); i++) {
		const struct path *path = analysis->hot_paths.items[i];
		uint64_t work = path->self.amount - path->waiting;
		if (!is_hot(analysis, i, work))
			break;
		if (!i)
			put_heading(terminal, "Call paths");
		list_frames(analysis, path, &frames);
		AUTO_FREE char *text = join_frames(&frames);
		AUTO_FREE char *figures = xasprintf("%9s %6s  ", say_amount(analysis, work).text,
						    say_share(share_of_work(analysis, work)).text);
		put_hanging(terminal, figures, text);
	}
	array_free(&frames);
}

static struct phrase say_change(uint64_t now, uint64_t before, struct phrase difference)
{
	struct phrase change = { "" };
	if (now != before)
		snprintf(change.text, sizeof(change.text), "%c%.30s", now > before ? '+' : '-',
			 difference.text);
	return change;
}

static void put_region_pairs(const struct terminal *terminal, const struct comparison *comparison)
{
	if (!comparison->regions.count)
		return;
	fputc('\n', terminal->output);
	put_row(terminal, "parallel region", "%9s %9s %9s %8s  ", "baseline", "now", "change",
		"speedup");
	for (size_t i = 0; i < min_u64(comparison->regions.count, MOST_ROWS); i++) {
		const struct region_pair *pair = &comparison->regions.items[i];
		uint64_t now = pair->region[CURRENT] ? pair->region[CURRENT]->time : 0;
		uint64_t before = pair->region[BASELINE] ? pair->region[BASELINE]->time : 0;
		AUTO_FREE char *speedup =
			now && before ? xasprintf("%.2f", ratio(before, now, 1)) : xstrdup("");
		put_row(terminal, pair->name, "%9s %9s %9s %8s  ", say_time(before).text,
			say_time(now).text,
			say_change(now, before, say_time(distance(now, before))).text, speedup);
	}
	put_rest(terminal, comparison->regions.count, MOST_ROWS);
}

void put_comparison(const struct terminal *terminal, const struct analysis *analysis,
		    const struct analysis *baseline)
{
	struct comparison comparison;
	comparison_init(&comparison, analysis, baseline);
	size_t threads = count_threads(analysis), threads_before = count_threads(baseline);
	put_heading(terminal, "Against the baseline");
	uint64_t time = recorded_time(analysis), time_before = recorded_time(baseline);
	put_paragraph(terminal, 2, "Speedup %.2f: from %s with %zu thread%s to %s with %zu.",
		      ratio(time_before, time, 1), say_time(time_before).text, threads_before,
		      plural(threads_before), say_time(time).text, threads);
	if (baseline->other_work)
		put_paragraph(
			terminal, 2,
			"Other work on the node cost the baseline %s, which raises the speedup.",
			say_time(baseline->other_work).text);
	if (analysis->other_work)
		put_paragraph(terminal, 2,
			      "Other work on the node cost this run %s, which lowers the speedup.",
			      say_time(analysis->other_work).text);
	if (!measures_agree(analysis, baseline))
		put_paragraph(
			terminal, 2,
			"Functions are not compared, as the runs have sampled different events.");
	if (baseline->trace->lost_events)
		put_paragraph(terminal, 2, "Lost events in the baseline: %s.",
			      say_count(baseline->trace->lost_events).text);
	for (size_t i = 0; i < min_u64(comparison.functions.count, MOST_ROWS); i++) {
		const struct function_pair *pair = &comparison.functions.items[i];
		uint64_t now = pair->self[CURRENT] - pair->waiting[CURRENT];
		uint64_t before = pair->self[BASELINE] - pair->waiting[BASELINE];
		if (now == before)
			break;
		if (!i)
			put_row(terminal,
				is_time(analysis->measure)
					? "function, by self time of all threads"
					: "function, by self count of all threads",
				"%9s %9s %9s  ", "baseline", "now", "change");
		struct phrase difference = say_amount(analysis, distance(now, before));
		put_label_row(terminal, function_label("", pair->name, ""), "%9s %9s %9s  ",
			      say_amount(analysis, before).text, say_amount(analysis, now).text,
			      say_change(now, before, difference).text);
	}
	put_region_pairs(terminal, &comparison);
	comparison_deinit(&comparison);
}
