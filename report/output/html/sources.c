/* The text around each line that a finding or a table names, as the files hold it now. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "report/analysis/core/findings.h"
#include "report/analysis/core/short_names.h"
#include "report/analysis/core/user_code.h"
#include "report/analysis/profile/own_code.h"
#include "report/output/html/parts.h"

#define MOST_PLACES 20000
#define LINES_AROUND 3
#define LONGEST_LINE 300
#define LARGEST_FILE (16 * MIB)

/** Both maps are by the number of a file and a line. */
struct excerpts {
	struct string_set files;
	struct hash_map places, amounts;
};

static uint32_t file_number(struct excerpts *excerpts, const char *file)
{
	return string_set_add(&excerpts->files, file, strlen(file));
}

static void add_place(struct excerpts *excerpts, struct source_location source)
{
	if (*source.file && source.line && excerpts->places.count < MOST_PLACES)
		hash_map_put(&excerpts->places, file_number(excerpts, source.file), source.line, 1);
}

/** Takes a row of each table in turn, so that a long table leaves room for the others. */
static void add_places_of_tables(struct excerpts *excerpts, const struct run *run)
{
	struct row row = { .run = run };
	for (size_t i = 0; i < MOST_ROWS; i++) {
		array_for_each (table, &run->tables) {
			if (!is_on_page(*table) || i >= (*table)->count)
				continue;
			row.table = *table;
			row_load(&row, table_item(*table, i));
			array_for_each (cell, &row.cells)
				if (cell->value.type == VALUE_SOURCE)
					add_place(excerpts, cell->value.source);
		}
	}
	row_deinit(&row);
}

static bool is_near(const struct excerpts *excerpts, uint32_t file, uint64_t line)
{
	for (uint64_t other = excess(line, LINES_AROUND); other <= line + LINES_AROUND; other++)
		if (hash_map_get(&excerpts->places, file, other))
			return true;
	return false;
}

/** @return Why the file has no text, or NULL. */
static const char *read_source(const char *path, char **text_ret)
{
	/* Opening a pipe or a device could block, or have an effect. */
	struct stat status;
	if (stat(path, &status))
		return strerror(errno);
	if (!S_ISREG(status.st_mode))
		return "it is not a regular file";
	size_t size = (size_t)status.st_size;
	if (size > LARGEST_FILE)
		return "it is larger than 16 MiB";
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return strerror(errno);
	*text_ret = xcalloc(size + 1, 1);
	return read(fd, *text_ret, size) < 0 ? strerror(errno) : NULL;
}

/** Inlining gives one line to several functions. A line of the user's includes its libraries. */
static void add_amounts(struct excerpts *excerpts, const struct run *run)
{
	struct hash_map own = { 0 };
	array_for_each (line, &profile_of(run)->lines)
		if (string_set_has(&excerpts->files, line->source.file, strlen(line->source.file)))
			add_to_map(&excerpts->amounts, file_number(excerpts, line->source.file),
				   line->source.line, line->weight.amount);
	array_for_each (line, &own_code_of(run)->lines)
		if (string_set_has(&excerpts->files, line->source.file, strlen(line->source.file)))
			add_to_map(&own, file_number(excerpts, line->source.file),
				   line->source.line, line->charged.weight.amount);
	hash_map_for_each (entry, &own)
		hash_map_put(&excerpts->amounts, entry->key[0], entry->key[1], entry->value);
	hash_map_free(&own);
}

static void json_source(struct json_writer *json, const struct excerpts *excerpts, uint32_t file)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	const char *path = excerpts->files.strings.items[file].text;
	AUTO_FREE char *text = NULL;
	const char *problem = read_source(path, &text);
	char *rest = text;
	if (rest && !strncmp(rest, byte_order_mark, strlen(byte_order_mark)))
		rest += strlen(byte_order_mark);
	bool has_lines = false;
	json_begin_object(json, NULL);
	json_string(json, "file", path);
	json_begin_array(json, "lines");
	for (uint64_t number = 1; rest && *rest; number++) {
		char *line = strsep(&rest, "\n");
		if (!is_near(excerpts, file, number))
			continue;
		line[min_u64(strcspn(line, "\r"), LONGEST_LINE)] = '\0';
		json_begin_array(json, NULL);
		json_unsigned(json, NULL, number);
		json_string(json, NULL, line);
		json_unsigned(json, NULL, hash_map_get(&excerpts->amounts, file, number));
		json_end_array(json);
		has_lines = true;
	}
	json_end_array(json);
	json_string(json, "problem", problem || has_lines ? problem : "it has too few lines");
	json_end_object(json);
}

/** The files that their names alone do not tell apart. */
static void json_short_files(struct json_writer *json, const struct run *run)
{
	struct string_set names = { 0 };
	ARRAY(ARRAY(const char *)) namesakes = { 0 };
	array_for_each (file, source_files(run)) {
		const char *name = base_name(*file);
		uint32_t number = string_set_add(&names, name, strlen(name));
		array_cover(&namesakes, number);
		array_append(&namesakes.items[number], *file);
	}
	json_begin_object(json, "short_files");
	array_for_each (files, &namesakes) {
		for (size_t i = 0; files->count > 1 && i < files->count; i++)
			json_string(json, files->items[i],
				    distinct_ending(files->items[i], files->items, files->count));
		array_free(files);
	}
	json_end_object(json);
	array_free(&namesakes);
	string_set_free(&names);
}

void json_sources(struct json_writer *json, const struct run *run)
{
	json_short_files(json, run);
	struct excerpts excerpts = { 0 };
	array_for_each (finding, &run->findings)
		add_place(&excerpts, finding->source);
	add_places_of_tables(&excerpts, run);
	add_amounts(&excerpts, run);
	json_begin_array(json, "sources");
	for (uint32_t file = 0; file < excerpts.files.strings.count; file++)
		json_source(json, &excerpts, file);
	json_end_array(json);
	string_set_free(&excerpts.files);
	hash_map_free(&excerpts.places);
	hash_map_free(&excerpts.amounts);
}
