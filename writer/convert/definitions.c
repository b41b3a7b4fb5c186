/* Reads the spool's definitions into a trace, dropping those that refer to nothing. */
#include "writer/convert/text.h"
#include "writer/convert/trace.h"

/* The anchor file holds all of these in one chunk. */
#define MAX_COMMAND_SIZE (64 * KIB)
#define MAX_PROPERTY_SIZE KIB
#define MAX_PROPERTIES 64
/** No process of a spool has it. */
#define MACHINE_PROCESS_ID UINT64_MAX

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

static uint32_t name_of(struct trace *trace, const struct spool_record *record)
{
	return trace_bytes(trace, record->text, record->text_size);
}

const char *trace_property(const struct trace *trace, const char *name)
{
	for (size_t i = 0; i < trace->property_values.count; i++) {
		if (!strcmp(trace->property_names.strings.items[i].text, name))
			return trace->property_values.items[i];
	}
	return NULL;
}

/* OTF2 wants words joined by "::". */
static bool is_property_name(const char *name)
{
	for (;; name += 2) {
		size_t word = strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
		name += word;
		if (!word || strncmp(name, "::", 2))
			return word && !*name;
	}
}

static void define_property(struct trace *trace, const struct spool_record *record)
{
	AUTO_FREE char *text = text_escape(record->text, record->text_size, MAX_PROPERTY_SIZE);
	char *value = text;
	const char *name = strsep(&value, "=");
	if (!value || !is_property_name(name) ||
	    (trace->property_values.count == MAX_PROPERTIES && !trace_property(trace, name)))
		return;
	uint32_t index = string_set_add(&trace->property_names, name, strlen(name));
	array_cover(&trace->property_values, index);
	free(trace->property_values.items[index]);
	trace->property_values.items[index] = xstrdup(value);
}

static void define_command(struct trace *trace, const struct spool_record *record)
{
	free(trace->command);
	trace->command = text_escape(record->text, record->text_size, MAX_COMMAND_SIZE);
}

static void define_clock_pair(struct trace *trace, const struct spool_record *record)
{
	struct wall_pair pair = { min_u64(record->fields[0], MAX_TIME), record->fields[1] };
	trace->clock.last = pair;
	trace->end_time = max_u64(trace->end_time, pair.trace_time);
	if (trace->clock.seen++ % (UINT64_C(1) << trace->clock.halvings))
		return;
	if (trace->clock.kept.count == MAX_CLOCK_PAIRS) {
		trace->clock.kept.count /= 2;
		trace->clock.halvings++;
		for (size_t i = 0; i < trace->clock.kept.count; i++)
			trace->clock.kept.items[i] = trace->clock.kept.items[2 * i];
	}
	array_append(&trace->clock.kept, pair);
}

static void define_sampling(struct trace *trace, const struct spool_record *record)
{
	trace->sampling.event = name_of(trace, record);
	trace->sampling.period = record->fields[0];
	trace->sampling.in_nanoseconds = record->fields[1];
	trace->sampling.lines = (enum spool_dwarf)record->fields[2];
}

static void define_cpu(struct trace *trace, const struct spool_record *record)
{
	array_append(&trace->cpus,
		     (struct cpu){ record->fields[0], record->fields[1], record->fields[2] });
}

static uint32_t add_process(struct trace *trace, uint64_t id, uint64_t parent_id)
{
	struct process process = { .name = trace_string(trace, UNKNOWN_NAME),
				   .parent = id_map_get(&trace->process_ids, parent_id) };
	id_map_put(&trace->process_ids, id, trace->processes.count);
	array_append(&trace->processes, process);
	return (uint32_t)trace->processes.count - 1;
}

static void define_process(struct trace *trace, const struct spool_record *record)
{
	uint32_t index = id_map_get(&trace->process_ids, record->fields[0]);
	if (index == NONE)
		index = add_process(trace, record->fields[0], record->fields[2]);
	/* It may become known late. Only an earlier process will do, so no cycle can form. */
	uint32_t parent = id_map_get(&trace->process_ids, record->fields[2]);
	if (parent < index)
		trace->processes.items[index].parent = parent;
	trace->processes.items[index].pid = record->fields[1];
	trace->processes.items[index].name = name_of(trace, record);
}

static void define_rank(struct trace *trace, const struct spool_record *record)
{
	uint32_t index = id_map_get(&trace->process_ids, record->fields[0]);
	if (index != NONE)
		trace->processes.items[index].rank = record->fields[1] + 1;
}

static uint32_t add_thread(struct trace *trace, uint64_t id, uint64_t process_id)
{
	struct thread thread = { .name = trace_string(trace, UNKNOWN_NAME),
				 .process = id_map_get(&trace->process_ids, process_id) };
	if (thread.process == NONE)
		thread.process = add_process(trace, process_id, 0);
	id_map_put(&trace->thread_ids, id, trace->threads.count);
	array_append(&trace->threads, thread);
	return (uint32_t)trace->threads.count - 1;
}

static void define_thread(struct trace *trace, const struct spool_record *record)
{
	uint32_t index = id_map_get(&trace->thread_ids, record->fields[0]);
	if (index == NONE)
		index = add_thread(trace, record->fields[0], record->fields[2]);
	trace->threads.items[index].tid = record->fields[1];
	trace->threads.items[index].name = name_of(trace, record);
}

static uint32_t machine_process(struct trace *trace)
{
	uint32_t index = id_map_get(&trace->process_ids, MACHINE_PROCESS_ID);
	if (index == NONE) {
		index = add_process(trace, MACHINE_PROCESS_ID, 0);
		trace->processes.items[index].name = trace_string(trace, "system");
		trace->processes.items[index].kind = GROUP_MACHINE;
	}
	return index;
}

static void define_accelerator(struct trace *trace, const struct spool_record *record)
{
	uint32_t user = record->fields[1] ? id_map_get(&trace->process_ids, record->fields[1])
					  : machine_process(trace);
	const char *divider = memchr(record->text, 0, record->text_size);
	if (user == NONE || !divider)
		return;
	uint32_t index = id_map_get(&trace->process_ids, record->fields[0]);
	if (index == NONE)
		index = add_process(trace, record->fields[0], 0);
	if (user >= index)
		return;
	size_t size = (size_t)(divider - record->text);
	trace->processes.items[index] = (struct process){
		.name = trace_bytes(trace, record->text, size),
		.parent = user,
		.rank = trace->processes.items[user].rank,
		.kind = GROUP_ACCELERATOR,
		.device = trace_bytes(trace, divider + 1, record->text_size - size - 1),
	};
	if (record->fields[2])
		trace->device_sample_period = record->fields[2];
}

static void define_location(struct trace *trace, const struct spool_record *record)
{
	static const enum location_kind kinds[] = { [LOCATION_METRICS] = IS_METRICS,
						    [LOCATION_ACTIVITY] = IS_ACTIVITY,
						    [LOCATION_STREAM] = IS_STREAM };
	if (id_map_get(&trace->thread_ids, record->fields[0]) != NONE)
		return;
	if (!record->fields[2])
		machine_process(trace);
	uint32_t index = add_thread(trace, record->fields[0],
				    record->fields[2] ? record->fields[2] : MACHINE_PROCESS_ID);
	trace->threads.items[index].kind =
		record->fields[1] < COUNT_OF(kinds) ? kinds[record->fields[1]] : IS_METRICS;
	trace->threads.items[index].name = name_of(trace, record);
}

static void define_module(struct trace *trace, const struct spool_record *record)
{
	const char *space = memchr(record->text, ' ', record->text_size);
	if (!space)
		return;
	uint32_t index = string_set_add(&trace->module_keys, record->text, record->text_size);
	id_map_put(&trace->module_ids, record->fields[0], index);
	if (index < trace->modules.count)
		return;
	size_t id_size = (size_t)(space - record->text);
	struct module module = { .build_id = xmemdup(record->text, id_size),
				 .path = xmemdup(space + 1, record->text_size - id_size - 1) };
	array_append(&trace->modules, module);
}

static void define_module_image(struct trace *trace, const struct spool_record *record)
{
	uint32_t index = id_map_get(&trace->module_ids, record->fields[0]);
	if (index == NONE)
		return;
	struct module *module = &trace->modules.items[index];
	free(module->image);
	module->image = xmemdup(record->text, record->text_size);
	module->image_size = record->text_size;
}

static void define_region(struct trace *trace, const struct spool_record *record)
{
	struct region_template region = { .name = name_of(trace, record),
					  .role = (enum spool_role)record->fields[1],
					  .naming = (enum spool_naming)record->fields[2] };
	id_map_put(&trace->region_ids, record->fields[0], trace->region_templates.count);
	array_append(&trace->region_templates, region);
}

static uint32_t site_at(struct trace *trace, uint64_t module_id, uint64_t offset)
{
	uint32_t module = id_map_get(&trace->module_ids, module_id);
	if (module == NONE)
		return NONE;
	uint64_t number = table_get(&trace->site_by_address, module, offset);
	if (!number) {
		array_append(&trace->sites, (struct site){ .module = module, .offset = offset });
		number = trace->sites.count;
		table_put(&trace->site_by_address, module, offset, number);
	}
	return (uint32_t)number - 1;
}

static void define_node(struct trace *trace, const struct spool_record *record)
{
	const uint64_t *fields = record->fields;
	struct node node = { .parent = id_map_get(&trace->node_ids, fields[1]),
			     .region = id_map_get(&trace->region_ids, fields[2]) };
	if ((fields[1] && node.parent == NONE) || (fields[2] && node.region == NONE))
		return;
	node.site = site_at(trace, fields[3], fields[4]);
	id_map_put(&trace->node_ids, fields[0], trace->nodes.count);
	array_append(&trace->nodes, node);
}

static void define_leaf(struct trace *trace, const struct spool_record *record)
{
	uint32_t index = id_map_get(&trace->node_ids, record->fields[0]);
	struct node *node = index == NONE ? NULL : &trace->nodes.items[index];
	if (node && node->site != NONE)
		node->is_leaf = trace->sites.items[node->site].is_sampled =
			trace->sampling.has_leaves = true;
}

static void define_jit_name(struct trace *trace, const struct spool_record *record)
{
	id_map_put(&trace->jit_names, record->fields[0], name_of(trace, record));
}

static void define_file(struct trace *trace, const struct spool_record *record)
{
	uint32_t name = name_of(trace, record);
	uint32_t file = id_map_get(&trace->file_by_name, name + 1);
	if (file == NONE) {
		file = (uint32_t)trace->file_names.count;
		array_append(&trace->file_names, name);
		id_map_put(&trace->file_by_name, name + 1, file);
	}
	id_map_put(&trace->file_ids, record->fields[0], file);
}

static void define_handle(struct trace *trace, const struct spool_record *record)
{
	struct handle handle = { .file = id_map_get(&trace->file_ids, record->fields[1]),
				 .process = id_map_get(&trace->process_ids, record->fields[2]),
				 .descriptor = record->fields[3],
				 .flags = (uint32_t)record->fields[4],
				 .inherited = record->fields[5] };
	id_map_put(&trace->handle_ids, record->fields[0], trace->handles.count);
	array_append(&trace->handles, handle);
}

static void define_device(struct trace *trace, const struct spool_record *record)
{
	struct handle handle = { .file = id_map_get(&trace->file_ids, record->fields[1]),
				 .process = NONE,
				 .flags = OPEN_READ | OPEN_WRITE,
				 .inherited = true,
				 .is_device = true };
	if (handle.file == NONE)
		return;
	id_map_put(&trace->handle_ids, record->fields[0], trace->handles.count);
	array_append(&trace->handles, handle);
}

static void define_team(struct trace *trace, const struct spool_record *record)
{
	size_t listed = record->text_size / sizeof(uint32_t), known = 0;
	if (listed > trace->threads.count)
		listed = trace->threads.count;
	AUTO_FREE uint64_t *members = xcalloc(listed, sizeof(*members));
	for (size_t rank = 0; rank < listed; rank++) {
		uint32_t id;
		memcpy(&id, record->text + rank * sizeof(id), sizeof(id));
		uint32_t thread = id_map_get(&trace->thread_ids, id);
		if (thread != NONE)
			members[known++] = thread;
	}
	struct team_change change = { record->fields[0], record->fields[1], NONE,
				      (uint32_t)trace->team_changes.count };
	if (known)
		change.team = string_set_add(&trace->teams, (const char *)members,
					     known * sizeof(*members));
	array_append(&trace->team_changes, change);
}

static void define_loss(struct trace *trace, const struct spool_record *record)
{
	remarks_add(&trace->losses, record->fields[0], record->text, record->text_size);
}

static void define_note(struct trace *trace, const struct spool_record *record)
{
	remarks_add(&trace->notes, 0, record->text, record->text_size);
}

static void define_finish(struct trace *trace, const struct spool_record *record)
{
	trace->finished = true;
	trace->end_time = max_u64(trace->end_time, min_u64(record->fields[0], MAX_TIME));
}

static void (*const definers[SPOOL_DEFINITION_KINDS_END])(struct trace *,
							  const struct spool_record *) = {
	[SPOOL_PROPERTY] = define_property,
	[SPOOL_COMMAND] = define_command,
	[SPOOL_CLOCK_PAIR] = define_clock_pair,
	[SPOOL_SAMPLING] = define_sampling,
	[SPOOL_CPU] = define_cpu,
	[SPOOL_PROCESS] = define_process,
	[SPOOL_THREAD] = define_thread,
	[SPOOL_MODULE] = define_module,
	[SPOOL_MODULE_IMAGE] = define_module_image,
	[SPOOL_REGION] = define_region,
	[SPOOL_NODE] = define_node,
	[SPOOL_FILE] = define_file,
	[SPOOL_HANDLE] = define_handle,
	[SPOOL_DEVICE] = define_device,
	[SPOOL_RANK] = define_rank,
	[SPOOL_TEAM] = define_team,
	[SPOOL_LOSS] = define_loss,
	[SPOOL_NOTE] = define_note,
	[SPOOL_FINISH] = define_finish,
	[SPOOL_LEAF] = define_leaf,
	[SPOOL_JIT_NAME] = define_jit_name,
	[SPOOL_LOCATION] = define_location,
	[SPOOL_ACCELERATOR] = define_accelerator,
	[SPOOL_MEMBER] = define_member,
	[SPOOL_SCOPED_METRIC] = define_scoped_metric,
};

static void visit_definition(void *trace, const struct spool_record *record)
{
	if (record->kind != SPOOL_PADDING)
		definers[record->kind](trace, record);
}

static void visit_progress(void *context, uint64_t done, uint64_t total)
{
	struct progress *progress = &((struct trace *)context)->progress;
	progress->total = total;
	progress_advance(progress, done - progress->done);
}

static int compare_team_changes(const void *left, const void *right)
{
	const struct team_change *a = left, *b = right;
	if (a->series != b->series)
		return a->series < b->series ? -1 : 1;
	if (a->instance != b->instance)
		return a->instance < b->instance ? -1 : 1;
	return a->arrival < b->arrival ? -1 : a->arrival > b->arrival;
}

static void attach_streams(struct trace *trace)
{
	/* Readers refuse an archive without a location. */
	if (!trace->threads.count)
		add_thread(trace, 0, 0);
	array_for_each (stream, &trace->spool.streams) {
		uint32_t thread = id_map_get(&trace->thread_ids, stream->id);
		if (thread == NONE)
			trace->totals.undefined += stream->event_count;
		else
			trace->threads.items[thread].stream = stream;
	}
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
	if (status != SPOOL_READABLE)
		return status;
	attach_streams(trace);
	if (trace->team_changes.count)
		qsort(trace->team_changes.items, trace->team_changes.count,
		      sizeof(*trace->team_changes.items), compare_team_changes);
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
	}
	struct id_map *maps[] = { &trace->process_ids, &trace->thread_ids,   &trace->module_ids,
				  &trace->region_ids,  &trace->node_ids,     &trace->file_ids,
				  &trace->handle_ids,  &trace->file_by_name, &trace->jit_names };
	for (size_t i = 0; i < COUNT_OF(maps); i++)
		id_map_free(maps[i]);
	struct string_set *sets[] = { &trace->strings, &trace->property_names, &trace->module_keys,
				      &trace->regions, &trace->teams };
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
	table_free(&trace->site_by_address);
	remarks_free(&trace->losses);
	remarks_free(&trace->notes);
	remarks_free(&trace->unusable_binaries);
}
