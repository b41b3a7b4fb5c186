#include "report/input/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/shell_word.h"
#include "otf2/archive.h"
#include "report/input/source.h"

#define CPU_LOCATION "samples for cpu "
#define SUFFIX ".otf2"
/* The anchor has these two bytes and its magic first; the other files have these two last. */
#define ANCHOR_START "\003BOTF2"
#define FILE_END "\002\001"

static OTF2_ErrorCode keep_quiet(void *unused, const char *file, uint64_t line,
				 const char *function, OTF2_ErrorCode error, const char *format,
				 va_list arguments)
{
	(void)unused, (void)file, (void)line, (void)function, (void)format, (void)arguments;
	return error;
}

static bool has_file(const char *folder, const char *name)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
	return !access(path, F_OK) || errno == EACCES;
}

/** Other tools name the anchor after the program. */
static char *only_anchor(const char *folder)
{
	AUTO_CLOSE int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO_FREE char *pattern = xasprintf("/proc/self/fd/%d/*" SUFFIX, fd);
	glob_t found = { 0 };
	char *path = !glob(pattern, 0, NULL, &found) && found.gl_pathc == 1
			     ? xasprintf("%s/%s", folder, basename(found.gl_pathv[0]))
			     : NULL;
	globfree(&found);
	return path;
}

static char *find_anchor(const char *path)
{
	struct stat file;
	if (stat(path, &file)) {
		log_error("cannot open '%s': %m; name the folder that lo2s-run has written", path);
		return NULL;
	}
	if (!S_ISDIR(file.st_mode))
		return xstrdup(path);
	if (has_file(path, ANCHOR_NAME))
		return xasprintf("%s/" ANCHOR_NAME, path);
	char *anchor = only_anchor(path);
	AUTO_FREE char *word = shell_word(path);
	if (!anchor && has_file(path, "spool"))
		log_error("the trace in '%s' is unfinished; finish it with: lo2s-run --recover %s",
			  path, word);
	else if (!anchor)
		log_error("'%s' holds no " ANCHOR_NAME "; name a trace's folder or its anchor file",
			  path);
	return anchor;
}

static bool is_anchor(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0) {
		log_error("cannot read '%s': %m; ask its owner for access", path);
		return false;
	}
	char start[sizeof(ANCHOR_START)] = "";
	const char *suffix = strrchr(path, '.');
	/* The second byte tells the byte order. */
	if (pread(fd, start, sizeof(start), 0) == sizeof(start) && *start == *ANCHOR_START &&
	    !memcmp(start + 2, &ANCHOR_START[2], sizeof(start) - 2) && suffix &&
	    !strcmp(suffix, SUFFIX))
		return true;
	log_error("'%s' is not the anchor of an OTF2 trace; name a trace's folder or its " SUFFIX
		  " file",
		  path);
	return false;
}

bool source_file_is_whole(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0) {
		log_error("cannot read '%s': %m; copy the trace's folder as a whole", path);
		return false;
	}
	char end[sizeof(FILE_END) - 1];
	if (lseek(fd, -(off_t)sizeof(end), SEEK_END) > 0 &&
	    read(fd, end, sizeof(end)) == sizeof(end) && !memcmp(end, FILE_END, sizeof(end)))
		return true;
	log_error("'%s' is cut short; copy the trace again, to a disk with room for it", path);
	return false;
}

uint64_t source_most_records(const char *path)
{
	/* A record takes at least its kind and one more byte. */
	struct stat file;
	return stat(path, &file) ? 0 : (uint64_t)file.st_size / 2;
}

static char *or_empty(char *text)
{
	return text ? text : xstrdup("");
}

static void read_anchor(struct trace *trace)
{
	OTF2_Reader *reader = trace->source->reader;
	OTF2_Reader_GetDescription(reader, &trace->description);
	OTF2_Reader_GetCreator(reader, &trace->creator);
	trace->description = or_empty(trace->description);
	trace->creator = or_empty(trace->creator);
	uint32_t count = 0;
	AUTO_FREE char **names = NULL;
	OTF2_Reader_GetPropertyNames(reader, &count, &names);
	for (uint32_t i = 0; i < count; i++) {
		char *value = NULL;
		OTF2_Reader_GetProperty(reader, names[i], &value);
		array_append(&trace->properties,
			     (struct property){ xstrdup(names[i]), or_empty(value) });
	}
	trace->lost_events = trace_number(trace, "LO2S::LOST_EVENTS");
}

static bool load(struct trace *trace)
{
	struct source *source = trace->source;
	source->stem = xmemdup(trace->anchor, strlen(trace->anchor) - strlen(SUFFIX));
	OTF2_Error_RegisterCallback(keep_quiet, NULL);
	source->reader = OTF2_Reader_Open(trace->anchor);
	if (!source->reader) {
		log_error("'%s' is cut short, or from an OTF2 newer than " OTF2_VERSION
			  "; copy the trace again, or build lo2s with that OTF2",
			  trace->anchor);
		return false;
	}
	OTF2_Reader_SetSerialCollectiveCallbacks(source->reader);
	read_anchor(trace);
	AUTO_FREE char *definitions = xasprintf("%s.def", source->stem);
	if (!source_file_is_whole(definitions))
		return false;
	OTF2_ErrorCode error = definitions_read(trace);
	if (error) {
		log_error("'%s' is damaged (%s); copy the trace again", definitions,
			  OTF2_Error_GetDescription(error));
		return false;
	}
	array_for_each (location, &trace->locations)
		OTF2_Reader_SelectLocation(source->reader, location->reference);
	OTF2_Reader_OpenDefFiles(source->reader);
	OTF2_Reader_OpenEvtFiles(source->reader);
	return true;
}

struct trace *trace_open(const char *path)
{
	struct trace *trace = xcalloc(1, sizeof(*trace));
	trace->source = xcalloc(1, sizeof(*trace->source));
	trace->anchor = find_anchor(path);
	if (trace->anchor && is_anchor(trace->anchor) && load(trace))
		return trace;
	trace_close(trace);
	return NULL;
}

static void source_destroy(struct source *source)
{
	if (source->reader)
		OTF2_Reader_Close(source->reader);
	free(source->stem);
	for (size_t kind = 0; kind < DEFINITION_KINDS; kind++)
		id_map_free(&source->maps[kind]);
	array_for_each (string, &source->strings)
		free(*string);
	array_for_each (group, &source->groups)
		free(group->locations);
	array_free(&source->strings);
	array_free(&source->source_lines);
	array_free(&source->generators);
	array_free(&source->nodes);
	array_free(&source->groups);
	array_free(&source->members);
	array_free(&source->metric_members);
	array_free(&source->metrics);
	array_free(&source->has_mappings);
	hash_map_free(&source->files_by_string);
	hash_map_free(&source->threads_by_tid);
	hash_map_free(&source->plain_contexts);
	hash_map_free(&source->first_series);
	free(source);
}

void trace_close(struct trace *trace)
{
	if (!trace)
		return;
	source_destroy(trace->source);
	array_for_each (property, &trace->properties) {
		free(property->name);
		free(property->value);
	}
	array_free(&trace->properties);
	array_free(&trace->regions);
	array_free(&trace->processes);
	array_free(&trace->locations);
	array_free(&trace->teams);
	array_free(&trace->files);
	array_free(&trace->contexts);
	array_free(&trace->series);
	free(trace->anchor);
	free(trace->description);
	free(trace->creator);
	free(trace);
}

const char *trace_property(const struct trace *trace, const char *name)
{
	array_for_each (property, &trace->properties) {
		if (!strcmp(property->name, name))
			return property->value;
	}
	return NULL;
}

uint64_t trace_number(const struct trace *trace, const char *name)
{
	const char *text = trace_property(trace, name);
	return text ? strtoull(text, NULL, 10) : 0;
}

int cpu_of_location(const struct location *location)
{
	if (location->tid || strncmp(location->name, CPU_LOCATION, strlen(CPU_LOCATION)))
		return -1;
	return (int)strtol(location->name + strlen(CPU_LOCATION), NULL, 10);
}
