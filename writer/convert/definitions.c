/* Reads the spool's definitions into a trace, dropping those that refer to nothing. */
#include "writer/convert/definitions.h"

#include "writer/convert/text.h"

static definition_family *const families[] = { &run_definitions, &location_definitions,
					       &code_definitions, &io_definitions,
					       &metric_definitions };

uint32_t trace_bytes(struct trace *trace, const char *text, size_t size)
{
	AUTO_FREE char *escaped = text_escape(text, size, MAX_STRING_SIZE);
	size = strlen(escaped);
	trace->longest_string = max_u64(trace->longest_string, size);
	return string_set_add(&trace->strings, escaped, size);
}

uint32_t trace_string(struct trace *trace, const char *text)
{
	return trace_bytes(trace, text, strlen(text));
}

static void visit_definition(void *trace, const struct spool_record *record)
{
	for (size_t i = 0; i < COUNT_OF(families); i++) {
		if ((*families[i])[record->kind])
			(*families[i])[record->kind](trace, record);
	}
}

static void visit_progress(void *context, uint64_t done, uint64_t total)
{
	struct progress *progress = &((struct trace *)context)->progress;
	progress->total = total;
	progress_advance(progress, done - progress->done);
}

enum spool_status trace_init(struct trace *trace, int spool_fd, _Atomic uint32_t *heartbeat)
{
	*trace = (struct trace){ .sampling.lines = LINES_LOCAL, .totals.first_time = MAX_TIME };
	progress_init(&trace->progress, heartbeat);
	progress_phase(&trace->progress, "reading the spool", 0);
	trace_string(trace, "");
	trace->sampling.event = NONE;
	struct spool_visitor visitor = { visit_definition, visit_progress, trace };
	enum spool_status status = spool_reader_init(&trace->spool, spool_fd, &visitor);
	if (status == SPOOL_READABLE)
		locations_complete(trace);
	return status;
}

void trace_deinit(struct trace *trace)
{
	progress_deinit(&trace->progress);
	spool_reader_deinit(&trace->spool);
	metrics_deinit(trace);
	free(trace->command);
	array_for_each (value, &trace->property_values)
		free(*value);
	array_for_each (thread, &trace->threads) {
		if (!thread->lane)
			free(thread->earliest_starts);
	}
	array_for_each (module, &trace->modules) {
		free(module->build_id);
		free(module->path);
		free(module->image);
		free(module->copy.path);
		cleanup_close(&module->copy.fd);
	}
	struct id_map *maps[] = { &trace->process_ids, &trace->thread_ids,   &trace->module_ids,
				  &trace->region_ids,  &trace->node_ids,     &trace->file_ids,
				  &trace->handle_ids,  &trace->file_by_name, &trace->jit_names };
	for (size_t i = 0; i < COUNT_OF(maps); i++)
		id_map_free(maps[i]);
	struct string_set *sets[] = { &trace->strings,	   &trace->property_names,
				      &trace->module_keys, &trace->node_locations,
				      &trace->regions,	   &trace->teams };
	for (size_t i = 0; i < COUNT_OF(sets); i++)
		string_set_free(sets[i]);
	void *arrays[] = {
		trace->property_values.items,  trace->clock.kept.items,	  trace->cpus.items,
		trace->processes.items,	       trace->threads.items,	  trace->modules.items,
		trace->region_templates.items, trace->nodes.items,	  trace->sites.items,
		trace->frames.items,	       trace->source_lines.items, trace->contexts.items,
		trace->file_names.items,       trace->handles.items,	  trace->team_changes.items
	};
	for (size_t i = 0; i < COUNT_OF(arrays); i++)
		free(arrays[i]);
	hash_map_free(&trace->site_by_address);
	remarks_free(&trace->losses);
	remarks_free(&trace->notes);
	remarks_free(&trace->unusable_binaries);
}
