/* The table of files, and the lines whose I/O is slow or comes in tiny pieces. */
#include "report/analysis/core/findings.h"
#include "report/analysis/core/short_names.h"
#include "report/analysis/core/user_code.h"
#include "report/analysis/files/state.h"

#define MANY_TRANSFERS 1000
#define TINY_BYTES 1024
#define SLOW_BYTES_PER_SECOND 200e6

struct size_class {
	unsigned number;
	uint64_t requests;
};

static const struct finding_kind tiny_io_kind = {
	.name = "tiny_io",
	.title = "Tiny I/O requests",
	.advice = "Move 64 KiB or more in each call: buffer the data, and flush less often.",
	.adds_up = true,
};

static const struct finding_kind slow_io_kind = {
	.name = "slow_io",
	.title = "Slow I/O",
	.advice = "Make fewer of these calls, overlap them with work, or use faster storage.",
	.adds_up = true,
};

/** Many call paths may lead to one line. The caller frees the result. */
static call_sites sum_by_line(struct state *io)
{
	call_sites lines = { 0 };
	struct string_set keys = { 0 };
	array_for_each (call_site, &io->call_sites) {
		struct source_location source = user_source(io->run, call_site->context);
		AUTO_FREE char *key =
			xasprintf("%u %s\n%s", source.line, name_of(io->run, call_site->context),
				  source.line ? source.file : source.function);
		call_site->line = string_set_add(&keys, key, strlen(key));
		array_cover(&lines, call_site->line);
		struct call_site *line = &lines.items[call_site->line];
		line->context = call_site->context;
		line->calls += call_site->calls;
		line->transfers += call_site->transfers;
		line->bytes += call_site->bytes;
		line->time += call_site->time;
		uint64_t hidden = call_site->hidden_preempted +
				  (call_site->waits_for_peer ? call_site->hidden_blocked : 0);
		line->own_time += excess(call_site->own_time, hidden);
		line->busy_time += call_site->busy_time;
	}
	string_set_free(&keys);
	return lines;
}

/** The file on which a line has spent most time, measured as in the table of files. */
struct main_file {
	uint32_t file;
	uint64_t time;
};

/** @return One for each line. The caller frees them. */
static struct main_file *find_main_files(const struct state *io, size_t line_count)
{
	struct hash_map by_line = { 0 };
	hash_map_for_each (entry, &io->file_times)
		add_to_map(&by_line, io->call_sites.items[entry->key[0]].line, entry->key[1],
			   entry->value);
	struct main_file *files = xcalloc(line_count + 1, sizeof(*files));
	hash_map_for_each (entry, &by_line) {
		if (entry->value > files[entry->key[0]].time)
			files[entry->key[0]] =
				(struct main_file){ (uint32_t)entry->key[1], entry->value };
	}
	hash_map_free(&by_line);
	return files;
}

static void find_slow_calls(struct state *io, const struct call_site *line, struct main_file most)
{
	struct run *run = io->run;
	uint64_t cost = scale(line->busy_time, ratio(line->own_time, line->time, 0));
	if (!most.time || !cost)
		return;
	const char *call = name_of(run, line->context);
	const char *path = run->trace->files.items[most.file].path;
	struct source_location source = user_source(run, line->context);
	if (line->transfers >= MANY_TRANSFERS && line->bytes / line->transfers < TINY_BYTES) {
		add_finding(run, &tiny_io_kind, cost, source,
			    "%s calls of %s moved %s each on average, %s in all. They spent most "
			    "time, %s, on %s",
			    say_count(line->calls).text, call,
			    say_bytes(line->bytes / line->transfers).text,
			    say_bytes(line->bytes).text, say_time(most.time).text, path);
	} else if (io->files.items[most.file].is_storage &&
		   ratio(line->bytes, cost, 0) * NS_PER_S < SLOW_BYTES_PER_SECOND) {
		AUTO_FREE char *moved =
			line->bytes ? xasprintf(" to move %s", say_bytes(line->bytes).text) : NULL;
		add_finding(run, &slow_io_kind, cost, source,
			    "%s call%s of %s took %s%s. The largest part, %s, was on %s",
			    say_count(line->calls).text, plural(line->calls), call,
			    say_time(line->time).text, moved ? moved : "", say_time(most.time).text,
			    path);
	}
}

void files_finish(struct state *io)
{
	call_sites lines = sum_by_line(io);
	AUTO_FREE struct main_file *files = find_main_files(io, lines.count);
	for (size_t i = 0; i < lines.count; i++)
		find_slow_calls(io, &lines.items[i], files[i]);
	array_free(&lines);
	array_keep_if(file, &io->files,
		      file->reads || file->writes || file->opens || file->metadata_calls ||
			      file->time);
	array_sort_by(&io->files, time);
}

static void describe_size_class(struct row *row, const void *item)
{
	const struct size_class *class = item;
	bool has_limit = class->number < SIZE_CLASSES - 1;
	row_field(row, "up_to", value_if(has_limit, AS_BYTES(size_class_limit(class->number))));
	row_field(row, "count", AS_COUNT(class->requests));
}

/** @return The number of requests. */
static uint64_t nest_request_sizes(struct row *row, const struct file_use *file)
{
	struct size_class *classes = pool_calloc(&row->pool, SIZE_CLASSES, sizeof(*classes));
	row->nested = (struct table){ .key = "request_sizes",
				      .items = classes,
				      .item_size = sizeof(*classes),
				      .describe = describe_size_class };
	uint64_t requests = 0;
	for (unsigned i = 0; i < SIZE_CLASSES; i++) {
		if (file->requests[i])
			classes[row->nested.count++] = (struct size_class){ i, file->requests[i] };
		requests += file->requests[i];
	}
	return requests;
}

/** Keeps the folders that tell the file from the others that are shown. */
static struct label label_of(struct row *row, const struct file_use *file)
{
	const struct file_use *all = row->table->items;
	size_t shown = min_u64(row->table->count, DEFAULT_TEXT_ROWS);
	const char *paths[DEFAULT_TEXT_ROWS];
	for (size_t i = 0; i < shown; i++)
		paths[i] = all[i].path;
	const char *ending = distinct_ending(file->path, paths, shown);
	char *folders = pool_keep(&row->pool, xmemdup(file->path, (size_t)(ending - file->path)));
	return (struct label){ .part = folders, .after = ending, .shorten = shorten_folders };
}

static void describe(struct row *row, const void *item)
{
	const struct file_use *file = item;
	uint64_t requests = nest_request_sizes(row, file);
	uint64_t transfers = file->reads + file->writes;
	uint64_t mean_moved = (file->bytes_read + file->bytes_written) / max_u64(transfers, 1);
	row_detail(row, "path", "File", AS_STRING(file->path));
	row_column(row, "time", "Time", 9, AS_TIME(file->time));
	row_detail(row, "bytes_read", "Read", AS_BYTES(file->bytes_read));
	row_detail(row, "bytes_written", "Written", AS_BYTES(file->bytes_written));
	row_detail(row, "reads", "Reads", AS_COUNT(file->reads));
	row_detail(row, "writes", "Writes", AS_COUNT(file->writes));
	row_detail(row, NULL, "Mean request", value_if(transfers, AS_BYTES(mean_moved)));
	row_detail(row, "opens", "Opens", AS_COUNT(file->opens));
	row_field(row, "metadata_calls", AS_COUNT(file->metadata_calls));
	row_text_column(row, "read", 8, file->reads ? AS_BYTES(file->bytes_read) : DASH);
	row_text_column(row, "written", 8, file->writes ? AS_BYTES(file->bytes_written) : DASH);
	row_column(row, NULL, "Calls", 7, AS_COUNT(transfers + file->metadata_calls));
	row_text_column(row, "request", 8,
			requests ? AS_BYTES(file->bytes_requested / requests) : DASH);
	row_column(row, "failures", "Failed", 6, AS_COUNT(file->failures));
	row_detail(row, "max_latency", "Slowest", AS_TIME(file->max_latency));
	if (row->is_text)
		row->label = label_of(row, file);
}

void files_add_tables(struct state *io, struct run *run)
{
	add_table(run, "files", "Files", &io->files, describe);
}
