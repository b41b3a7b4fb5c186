/* Threads, OpenMP, files and metrics. */
#include <math.h>

#include "report/formats/text.h"

enum {
	MOST_THREADS = 16,
	MOST_WAITS = 5,
};

static int compare_running(const void *left, const void *right)
{
	const struct thread *a = *(const struct thread *const *)left;
	const struct thread *b = *(const struct thread *const *)right;
	return descending(a->time_in[THREAD_RUNNING], b->time_in[THREAD_RUNNING]);
}

void put_threads(const struct terminal *terminal, const struct analysis *analysis)
{
	ARRAY(const struct thread *) threads = { 0 };
	for (size_t i = 0; i < analysis->trace->locations.count; i++)
		if (analysis->threads[i].is_listed)
			array_append(&threads, &analysis->threads[i]);
	if (threads.count > MOST_THREADS)
		array_sort(&threads, compare_running);
	for (size_t i = 0; i < min_u64(threads.count, MOST_THREADS); i++) {
		const struct thread *thread = threads.items[i];
		const char *name =
			analysis->trace->locations.items[thread - analysis->threads].name;
		if (!i)
			put_heading(terminal, "Threads%s",
				    analysis->has_scheduling
					    ? ""
					    : ", by lifetime: no scheduling was recorded");
		if (!analysis->has_scheduling) {
			put_row(terminal, name, "%9s  ", say_time(thread_lifetime(thread)).text);
			continue;
		}
		if (!i)
			put_row(terminal, "thread", "%9s %9s %9s %10s  ", "running", "blocked",
				"preempted", "migrations");
		put_row(terminal, name, "%9s %9s %9s %10s  ",
			say_time(thread->time_in[THREAD_RUNNING]).text,
			say_time(thread->time_in[THREAD_BLOCKED]).text,
			say_time(thread->time_in[THREAD_PREEMPTED]).text,
			say_count(thread->migrations).text);
	}
	put_rest(terminal, threads.count, MOST_THREADS);
	array_free(&threads);
}

static void put_efficiency(const struct terminal *terminal, const char *name, double value,
			   const char *meaning)
{
	put_row(terminal, meaning, "  %-20s %.2f  ", name, value);
}

static void put_waits(const struct terminal *terminal, const struct analysis *analysis)
{
	const struct openmp_results *openmp = &analysis->openmp;
	for (size_t i = 0; i < min_u64(openmp->waits.count, MOST_WAITS); i++) {
		const struct wait *wait = &openmp->waits.items[i];
		if (wait->time < openmp->waits.items[0].time / 100)
			break;
		if (!i) {
			fputc('\n', terminal->output);
			put_row(terminal, "code that the others waited for", "%9s  %-7s  ",
				"waited", "at");
		}
		AUTO_FREE char *where = file_and_line(analysis, wait->place, "  ");
		put_label_row(terminal, function_label(where, wait->place.function, ""),
			      "%9s  %-7s  ", say_time(wait->time).text, wait->kind);
	}
}

void put_openmp(const struct terminal *terminal, const struct analysis *analysis)
{
	const struct openmp_results *openmp = &analysis->openmp;
	if (!openmp->threads)
		return;
	AUTO_FREE char *tasks = openmp->tasks
					? xasprintf(", %s task%s", say_count(openmp->tasks).text,
						    plural(openmp->tasks))
					: xstrdup("");
	put_heading(terminal, "OpenMP: %u thread%s%s", openmp->threads, plural(openmp->threads),
		    tasks);
	struct efficiencies all = efficiencies_of(&openmp->times);
	put_efficiency(terminal, "Parallel efficiency", all.parallel,
		       "the share of thread time that is useful");
	put_efficiency(terminal, "= serialization", all.serialization,
		       "lowered by time outside parallel regions");
	put_efficiency(terminal, "x load balance", all.load_balance,
		       "lowered by uneven work inside them");
	put_efficiency(terminal, "x scheduling", all.scheduling,
		       "lowered by waits that all threads share");
	if (openmp->preempted / openmp->threads > recorded_time(analysis) / 100)
		put_paragraph(
			terminal, 2,
			"These leave out %s in which threads were preempted or held up by lo2s.",
			say_time(openmp->preempted / openmp->threads).text);
	fputc('\n', terminal->output);
	put_row(terminal, "parallel region", "%8s %9s %7s %7s %8s %8s  ", "time", "runs", "threads",
		"balance", "barriers", "locks");
	for (size_t i = 0; i < min_u64(openmp->regions.count, MOST_ROWS); i++) {
		const struct parallel_region *region = &openmp->regions.items[i];
		const char *place = strchr(region->name, '@');
		AUTO_FREE char *where = file_and_line(analysis, region->place, "");
		const char *name = place ? place + 1 : region->name;
		put_label_row(terminal, function_label(where, *where ? "" : name, ""),
			      "%8s %9s %7u %7.2f %8s %8s  ", say_time(region->time).text,
			      say_count(region->instances).text, region->threads,
			      efficiencies_of(&region->times).load_balance,
			      say_time(region->barrier_wait).text,
			      say_time(region->lock_wait).text);
	}
	put_rest(terminal, openmp->regions.count, MOST_ROWS);
	put_waits(terminal, analysis);
}

void put_user_regions(const struct terminal *terminal, const struct analysis *analysis)
{
	size_t shown = min_u64(analysis->user_regions.count, MOST_ROWS);
	if (!shown)
		return;
	put_heading(terminal, "User regions, summed over threads");
	put_row(terminal, "region", "%9s %9s %9s %9s %9s  ", "time", "self", "running", "longest",
		"instances");
	for (size_t i = 0; i < shown; i++) {
		const struct user_region *region = &analysis->user_regions.items[i];
		put_row(terminal, region->name, "%9s %9s %9s %9s %9s  ",
			say_time(region->time).text, say_time(region->self_time).text,
			say_time(region->running).text, say_time(region->longest).text,
			say_count(region->instances).text);
	}
	put_rest(terminal, analysis->user_regions.count, shown);
}

void put_files(const struct terminal *terminal, const struct analysis *analysis)
{
	if (!analysis->files.count)
		return;
	put_heading(terminal, "Files");
	put_row(terminal, "file", "%9s %8s %8s %7s %8s %6s  ", "time", "read", "written", "calls",
		"request", "failed");
	size_t shown = min_u64(analysis->files.count, MOST_ROWS);
	const char *paths[MOST_ROWS];
	for (size_t i = 0; i < shown; i++)
		paths[i] = analysis->files.items[i].path;
	for (size_t i = 0; i < shown; i++) {
		const struct file_use *file = &analysis->files.items[i];
		const char *ending = distinct_ending(file->path, paths, shown);
		AUTO_FREE char *folders = xmemdup(file->path, (size_t)(ending - file->path));
		uint64_t requests = 0;
		for (size_t size_class = 0; size_class < SIZE_CLASSES; size_class++)
			requests += file->requests[size_class];
		put_label_row(terminal, (struct label){ "", folders, ending, shorten_folders },
			      "%9s %8s %8s %7s %8s %6s  ", say_time(file->time).text,
			      file->reads ? say_bytes(file->bytes_read).text : "-",
			      file->writes ? say_bytes(file->bytes_written).text : "-",
			      say_count(file->reads + file->writes + file->metadata_calls).text,
			      requests ? say_bytes(file->bytes_requested / requests).text : "-",
			      say_count(file->failures).text);
	}
	put_rest(terminal, analysis->files.count, MOST_ROWS);
}

struct metric_row {
	const struct series *first;
	struct metric sum;
	size_t series_count;
};

/** The series of one name share a row, as there may be one for each thread. */
void put_metrics(const struct terminal *terminal, const struct analysis *analysis)
{
	ARRAY(struct metric_row) rows = { 0 };
	struct string_set names = { 0 };
	array_for_each (metric, &analysis->metrics) {
		const struct series *series = &analysis->trace->series.items[metric->series];
		if (is_counter_series(analysis->trace, series) || is_energy_series(series))
			continue;
		uint32_t number = string_set_add(&names, series->name, strlen(series->name));
		array_cover(&rows, number);
		struct metric_row *row = &rows.items[number];
		if (!row->series_count++) {
			*row = (struct metric_row){ series, *metric, 1 };
			continue;
		}
		row->sum.count += metric->count;
		row->sum.sum += metric->sum;
		/* Each thread reads the same counter of the whole machine. */
		row->sum.total = strcmp(series->name, IDLE_TIME_METRIC) != 0
					 ? row->sum.total + metric->total
					 : fmax(row->sum.total, metric->total);
		row->sum.min = fmin(row->sum.min, metric->min);
		row->sum.max = fmax(row->sum.max, metric->max);
	}
	array_for_each (row, &rows) {
		if (row == rows.items) {
			put_heading(terminal, "Metrics");
			put_row(terminal, "metric", "%10s %10s %10s %10s  ", "least", "mean",
				"most", "total");
		}
		const struct series *series = row->first;
		AUTO_FREE char *scope = row->series_count > 1
						? xasprintf("%zu series", row->series_count)
						: xstrdup(series->scope);
		AUTO_FREE char *name = xasprintf(
			"%s%s%s%s%s%s", series->name, *series->unit ? " [" : "", series->unit,
			*series->unit ? "]" : "", *scope ? ", " : "", scope);
		AUTO_FREE char *total =
			isnan(row->sum.total) ? xstrdup("-") : xasprintf("%.4g", row->sum.total);
		put_row(terminal, name, "%10.4g %10.4g %10.4g %10s  ", row->sum.min,
			row->sum.sum / (double)row->sum.count, row->sum.max, total);
	}
	string_set_free(&names);
	array_free(&rows);
}
