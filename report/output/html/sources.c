/* The text around the findings' lines and the hottest ones, as the files hold it now. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "report/analysis/core/findings.h"
#include "report/analysis/core/short_names.h"
#include "report/analysis/core/user_code.h"
#include "report/analysis/profile/own_code.h"
#include "report/output/html/parts.h"

#define MOST_EXCERPTS 30
#define LEAST_SHARE 0.005
#define LINES_AROUND 3
#define LONGEST_LINE 300
#define LARGEST_FILE (16 * MIB)

struct excerpts {
	struct string_set files;
	struct {
		uint32_t file, line;
	} items[MOST_EXCERPTS];
	size_t count;
};

static void add_excerpt(struct excerpts *excerpts, struct source_location source)
{
	if (!*source.file || !source.line || excerpts->count == MOST_EXCERPTS)
		return;
	excerpts->items[excerpts->count].file =
		string_set_add(&excerpts->files, source.file, strlen(source.file));
	excerpts->items[excerpts->count++].line = source.line;
}

static bool is_near(const struct excerpts *excerpts, uint32_t file, uint64_t line)
{
	for (size_t i = 0; i < excerpts->count; i++)
		if (excerpts->items[i].file == file &&
		    line + LINES_AROUND >= excerpts->items[i].line &&
		    line <= (uint64_t)excerpts->items[i].line + LINES_AROUND)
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
static uint64_t amount_at(const struct profile *profile, const char *file, uint64_t number)
{
	uint64_t amount = 0;
	array_for_each (line, &own_code_of(profile->run)->lines)
		if (line->source.line == number && !strcmp(line->source.file, file))
			amount += line->charged.weight.amount;
	if (amount)
		return amount;
	array_for_each (line, &profile->lines)
		if (line->source.line == number && !strcmp(line->source.file, file))
			amount += line->weight.amount;
	return amount;
}

static void json_source(struct json_writer *json, const struct profile *profile,
			const struct excerpts *excerpts, uint32_t file)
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
		json_unsigned(json, NULL, amount_at(profile, path, number));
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
		add_excerpt(&excerpts, finding->source);
	const struct profile *profile = profile_of(run);
	array_for_each (line, &own_code_of(run)->lines)
		if (ratio(line->charged.work, profile->whole.amount, 0) >= LEAST_SHARE)
			add_excerpt(&excerpts, line->source);
	array_for_each (line, &profile->lines)
		if (ratio(line->weight.amount - line->waiting, profile->whole.amount, 0) >=
		    LEAST_SHARE)
			add_excerpt(&excerpts, line->source);
	array_for_each (source, &run->notable_sources)
		add_excerpt(&excerpts, *source);
	json_begin_array(json, "sources");
	for (uint32_t file = 0; file < excerpts.files.strings.count; file++)
		json_source(json, profile, &excerpts, file);
	json_end_array(json);
	string_set_free(&excerpts.files);
}
