#include "otf2/references.h"

uint32_t implied_file(struct trace *trace, OTF2_StringRef path)
{
	struct references *references = trace->references;
	uint64_t known = hash_map_get(&references->files_by_string, path, 0);
	if (known)
		return (uint32_t)known - 1;
	uint32_t string = references_find(references, DEFINED_STRING, path);
	if (string == NONE)
		return NONE;
	array_append(&trace->files, (struct file){ .path = references->strings.items[string] });
	hash_map_put(&references->files_by_string, path, 0, trace->files.count);
	return (uint32_t)trace->files.count - 1;
}

static uint32_t measured_thread(const struct trace *trace, uint32_t recorder,
				const struct metric *metric)
{
	uint32_t index = metric->scope_location == NONE ? recorder : metric->scope_location;
	const struct location *location = &trace->locations.items[index];
	if (*metric->scope && metric->scope_location == NONE)
		return NONE;
	if (location->type == OTF2_LOCATION_TYPE_CPU_THREAD)
		return index;
	uint64_t number = hash_map_get(&trace->references->threads_by_tid, location->process,
				       (uint64_t)location->tid);
	return number ? (uint32_t)number - 1 : NONE;
}

uint32_t implied_first_series(struct trace *trace, uint32_t location, uint32_t index)
{
	struct references *references = trace->references;
	uint64_t known = hash_map_get(&references->first_series, location, index);
	if (likely(known))
		return (uint32_t)known - 1;
	uint32_t first = (uint32_t)trace->series.count;
	const struct metric *metric = &references->metrics.items[index];
	for (uint32_t i = 0; i < metric->member_count; i++) {
		uint32_t member = references->metric_members.items[metric->first_member + i];
		struct series series = references->members.items[member].series;
		series.scope = metric->scope;
		series.location = location;
		series.thread = measured_thread(trace, location, metric);
		array_append(&trace->series, series);
	}
	hash_map_put(&references->first_series, location, index, first + 1);
	return first;
}

uint32_t implied_context(struct trace *trace, uint32_t parent, uint32_t index)
{
	uint64_t known = hash_map_get(&trace->references->plain_contexts, parent, index);
	if (likely(known))
		return (uint32_t)known - 1;
	const struct region *region = &trace->regions.items[index];
	array_append(&trace->contexts, (struct context){ .region = index,
							 .parent = parent,
							 .file = region->file,
							 .line = region->line,
							 .instruction = "" });
	hash_map_put(&trace->references->plain_contexts, parent, index, trace->contexts.count);
	return (uint32_t)trace->contexts.count - 1;
}
