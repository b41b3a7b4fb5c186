/* Devices, their kernels, transfers and gaps, and the calls of their runtimes. */
#include "report/formats/text.h"

enum {
	MOST_DEVICES = 16,
	MOST_LINES = 5,
};

static void put_devices(const struct terminal *terminal, const struct accelerator_results *results)
{
	if (!results->devices.count)
		return;
	bool has_hosts = false;
	array_for_each (use, &results->devices)
		has_hosts |= strcmp(use->host, results->devices.items[0].host) != 0;
	put_heading(terminal, "Accelerators");
	put_row(terminal, "device", "%6s %9s %9s %9s  ", "busy", "kernels", "transfers", "gaps");
	for (size_t i = 0; i < min_u64(results->devices.count, MOST_DEVICES); i++) {
		const struct accelerator_use *use = &results->devices.items[i];
		AUTO_FREE char *name = xasprintf("%s%s%s", use->name, has_hosts ? " on " : "",
						 has_hosts ? use->host : "");
		if (is_only_sampled(use))
			put_row(terminal, name, "%28s sample%-1s  ", say_count(use->samples).text,
				plural(use->samples));
		else
			put_row(terminal, name, "%6s %9s %9s %9s  ",
				say_share(ratio(use->busy, use->time, 0)).text,
				say_time(use->kernel_time).text, say_time(use->transfer_time).text,
				say_time(use->gap_time).text);
	}
	put_rest(terminal, results->devices.count, MOST_DEVICES);
}

/** What follows a row's name. OpenMP's regions have their line in that. The caller frees it. */
static char *describe_line(const struct analysis *analysis, const struct operation_row *row)
{
	struct place place = row->place;
	AUTO_FREE char *where = place.line ? file_and_line(analysis, place, "")
					   : without_parameters(place.function);
	AUTO_FREE char *name = without_parameters(row->name);
	size_t length = strlen(name), tail = strlen(where);
	bool has_it = length >= tail && !strcmp(name + length - tail, where) &&
		      (length == tail || !tail || name[length - tail - 1] == '@');
	return has_it ? xstrdup("") : xasprintf("  %s", where);
}

static void put_timed(const struct terminal *terminal, const struct analysis *analysis,
		      const operation_rows *rows, size_t most, const char *heading,
		      const char *subject)
{
	if (!rows->count)
		return;
	put_heading(terminal, "%s", heading);
	put_row(terminal, subject, "%9s %9s %8s %8s  ", "time", "count", "mean", "longest");
	for (size_t i = 0; i < min_u64(rows->count, most); i++) {
		const struct operations *sums = &rows->items[i].sums;
		AUTO_FREE char *line = describe_line(analysis, &rows->items[i]);
		AUTO_FREE char *name = without_parameters(rows->items[i].name);
		put_label_row(terminal, function_label("", name, line), "%9s %9s %8s %8s  ",
			      say_time(sums->time).text, say_count(sums->count).text,
			      say_time(mean_time(sums)).text, say_time(sums->longest).text);
	}
	put_rest(terminal, rows->count, most);
}

static void put_transfer(const struct terminal *terminal, struct label label,
			 const struct operations *sums)
{
	put_label_row(terminal, label, "%9s %9s %8s %8s  ", say_time(sums->time).text,
		      say_count(sums->count).text, sums->bytes ? say_bytes(sums->bytes).text : "-",
		      sums->rated_time ? say_bytes(transfer_bandwidth(sums)).text : "-");
}

static void put_transfers(const struct terminal *terminal, const struct analysis *analysis)
{
	const struct accelerator_results *results = &analysis->accelerators;
	const operation_rows *directions = &results->tables[TRANSFERS];
	if (!directions->count)
		return;
	put_heading(terminal, "Transfers");
	put_row(terminal, "direction, and its lines", "%9s %9s %8s %8s  ", "time", "count", "bytes",
		"a second");
	for (size_t i = 0; i < min_u64(directions->count, MOST_ROWS); i++) {
		const struct operation_row *direction = &directions->items[i];
		put_transfer(terminal, function_label(direction->name, "", ""), &direction->sums);
		size_t count = 0;
		array_for_each (row, &results->tables[TRANSFER_LINES]) {
			struct place place = row->place;
			if (strcmp(row->name, direction->name) != 0 ||
			    (!place.line && !*place.function) || ++count > MOST_LINES)
				continue;
			AUTO_FREE char *line = file_and_line(analysis, place, "  ");
			AUTO_FREE char *before = xasprintf("  %s", line);
			put_transfer(terminal, function_label(before, place.function, ""),
				     &row->sums);
		}
		put_rest(terminal, count, MOST_LINES);
	}
	put_rest(terminal, directions->count, MOST_ROWS);
}

static void put_device_functions(const struct terminal *terminal, const struct analysis *analysis,
				 const operation_rows *rows)
{
	if (!rows->count)
		return;
	uint64_t samples = 0;
	array_for_each (row, rows)
		samples += row->sums.count;
	put_heading(terminal, "Functions on devices, by samples");
	put_row(terminal, "function, and its hottest line", "%9s %6s %9s  ", "time", "share",
		"samples");
	for (size_t i = 0; i < min_u64(rows->count, MOST_ROWS); i++) {
		const struct operations *sums = &rows->items[i].sums;
		AUTO_FREE char *line = describe_line(analysis, &rows->items[i]);
		AUTO_FREE char *name = without_parameters(rows->items[i].name);
		put_label_row(terminal, function_label("", name, line), "%9s %6s %9s  ",
			      say_time(sums->time).text,
			      say_share(ratio(sums->count, samples, 0)).text,
			      say_count(sums->count).text);
	}
	put_rest(terminal, rows->count, MOST_ROWS);
}

void put_accelerators(const struct terminal *terminal, const struct analysis *analysis)
{
	const struct accelerator_results *results = &analysis->accelerators;
	put_devices(terminal, results);
	put_timed(terminal, analysis, &results->tables[KERNELS], MOST_ROWS, "Kernels",
		  "kernel, and its main launch");
	put_transfers(terminal, analysis);
	put_timed(terminal, analysis, &results->tables[IDLE_GAPS], MOST_LINES,
		  "Idle gaps of devices", "what ended them, and its launch");
	put_timed(terminal, analysis, &results->tables[RUNTIME_CALLS], MOST_ROWS,
		  "Runtime calls, summed over threads", "call");
	put_device_functions(terminal, analysis, &results->tables[DEVICE_FUNCTIONS]);
}
