/* The text around the findings' lines and the hottest ones, as the files hold it now. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/string_set.h"
#include "report/analysis/results.h"
#include "report/formats/short_names.h"
#include "report/html/parts.h"

#define MOST_PLACES 30
#define LEAST_SHARE 0.005
#define LINES_AROUND 3
#define LONGEST_LINE 300
#define LARGEST_FILE (16 * MIB)

struct excerpts {
	struct string_set files;
	struct {
		uint32_t file, line;
	} items[MOST_PLACES];
	size_t count;
};

static void add_place(struct excerpts *places, struct place place)
{
	if (!*place.file || !place.line || places->count == MOST_PLACES)
		return;
	places->items[places->count].file =
		string_set_add(&places->files, place.file, strlen(place.file));
	places->items[places->count++].line = place.line;
}

static bool is_near(const struct excerpts *places, uint32_t file, uint64_t line)
{
	for (size_t i = 0; i < places->count; i++)
		if (places->items[i].file == file && line + LINES_AROUND >= places->items[i].line &&
		    line <= (uint64_t)places->items[i].line + LINES_AROUND)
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
	*text_ret = xcalloc(size + 1, 1);
	return fd < 0 || read(fd, *text_ret, size) < 0 ? strerror(errno) : NULL;
}

static void json_source(struct json_writer *json, const struct excerpts *places, uint32_t file)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	const char *path = places->files.strings.items[file].text;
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
		if (!is_near(places, file, number))
			continue;
		line[min_u64(strcspn(line, "\r"), LONGEST_LINE)] = '\0';
		json_begin_array(json, NULL);
		json_unsigned(json, NULL, number);
		json_string(json, NULL, line);
		json_end_array(json);
		has_lines = true;
	}
	json_end_array(json);
	json_string(json, "problem", problem || has_lines ? problem : "it has too few lines");
	json_end_object(json);
}

/** The files that their names alone do not tell apart. */
static void json_short_files(struct json_writer *json, const struct analysis *analysis)
{
	struct string_set names = { 0 };
	ARRAY(ARRAY(const char *)) namesakes = { 0 };
	array_for_each (file, &analysis->source_files) {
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

void json_sources(struct json_writer *json, const struct analysis *analysis)
{
	json_short_files(json, analysis);
	struct excerpts places = { 0 };
	array_for_each (finding, &analysis->findings)
		add_place(&places, finding->place);
	array_for_each (line, &analysis->lines)
		if (ratio(line->weight.amount - line->waiting, analysis->whole.amount, 0) >=
		    LEAST_SHARE)
			add_place(&places, line->place);
	static const enum operation_table of_devices[] = { KERNEL_LINES, TRANSFER_LINES,
							   DEVICE_LINES };
	for (size_t i = 0; i < COUNT_OF(of_devices); i++) {
		array_for_each (row, &analysis->accelerators.tables[of_devices[i]])
			if (ratio(row->sums.time, analysis->duration, 0) >= LEAST_SHARE)
				add_place(&places, row->place);
	}
	json_begin_array(json, "sources");
	for (uint32_t file = 0; file < places.files.strings.count; file++)
		json_source(json, &places, file);
	json_end_array(json);
	string_set_free(&places.files);
}
