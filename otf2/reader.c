#include "otf2/reader.h"

#include "base/log.h"
#include "otf2/definitions.h"
#include "otf2/files.h"
#include "otf2/shards.h"

/** The callers of OTF2 print errors themselves, with a remedy. */
static OTF2_ErrorCode keep_quiet(void *unused, const char *file, uint64_t line,
				 const char *function, OTF2_ErrorCode error, const char *format,
				 va_list arguments)
{
	(void)unused, (void)file, (void)line, (void)function, (void)format, (void)arguments;
	return error;
}

static char *or_empty(char *text)
{
	return text ? text : xstrdup("");
}

static void read_anchor(struct trace *trace)
{
	OTF2_Reader *reader = trace->references->reader;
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
	trace->lost_events = trace_number(trace, PROPERTY_LOST_EVENTS);
}

static bool load(struct trace *trace)
{
	struct references *references = trace->references;
	trace->stem = xmemdup(trace->anchor, strlen(trace->anchor) - strlen(ANCHOR_SUFFIX));
	OTF2_Error_RegisterCallback(keep_quiet, NULL);
	references->reader = OTF2_Reader_Open(trace->anchor);
	if (!references->reader)
		return log_fail("'%s' is cut short, or from an OTF2 newer than " OTF2_VERSION
				"; copy the trace again, or build lo2s with that OTF2",
				trace->anchor);
	OTF2_Reader_SetSerialCollectiveCallbacks(references->reader);
	read_anchor(trace);
	AUTO_FREE char *definitions = xasprintf("%s.def", trace->stem);
	if (!file_is_whole(definitions))
		return false;
	OTF2_ErrorCode error = definitions_read(trace);
	if (error)
		return log_fail("'%s' is damaged (%s); copy the trace again", definitions,
				OTF2_Error_GetDescription(error));
	array_cover(&references->has_mappings, trace->locations.count);
	if (!shards_open(trace))
		return log_fail("cannot open '%s' again; leave it in place while it is read",
				trace->anchor);
	return true;
}

struct trace *trace_open(const char *path)
{
	struct trace *trace = xcalloc(1, sizeof(*trace));
	trace->references = xcalloc(1, sizeof(*trace->references));
	trace->anchor = find_anchor(path);
	if (trace->anchor && is_anchor(trace->anchor) && load(trace))
		return trace;
	trace_close(trace);
	return NULL;
}

struct unpaired_references trace_unpaired_references(const struct trace *trace)
{
	return trace->references->unpaired;
}

static void references_destroy(struct references *references)
{
	shards_close(references);
	if (references->reader)
		OTF2_Reader_Close(references->reader);
	for (size_t kind = 0; kind < DEFINITION_KINDS; kind++)
		id_map_free(&references->maps[kind]);
	array_for_each (string, &references->strings)
		free(*string);
	array_for_each (group, &references->groups)
		free(group->locations);
	array_for_each (group, &references->rank_groups)
		free(group->members);
	array_free(&references->rank_groups);
	array_free(&references->strings);
	array_free(&references->source_lines);
	array_free(&references->context_regions);
	array_free(&references->generators);
	array_free(&references->nodes);
	array_free(&references->groups);
	array_free(&references->members);
	array_free(&references->metric_members);
	array_free(&references->metrics);
	array_free(&references->has_mappings);
	hash_map_free(&references->files_by_string);
	hash_map_free(&references->threads_by_tid);
	hash_map_free(&references->plain_contexts);
	hash_map_free(&references->first_series);
	free(references);
}

void trace_close(struct trace *trace)
{
	if (!trace)
		return;
	references_destroy(trace->references);
	array_for_each (property, &trace->properties) {
		free(property->name);
		free(property->value);
	}
	array_free(&trace->properties);
	array_free(&trace->regions);
	array_for_each (process, &trace->processes)
		array_free(&process->correction);
	array_free(&trace->processes);
	array_free(&trace->locations);
	array_free(&trace->teams);
	array_free(&trace->ranks);
	array_free(&trace->communicators);
	array_free(&trace->files);
	array_free(&trace->contexts);
	array_free(&trace->series);
	free(trace->anchor);
	free(trace->stem);
	free(trace->description);
	free(trace->creator);
	free(trace);
}
