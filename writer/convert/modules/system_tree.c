/* Where events happen: CPUs, processes, accelerators, and their locations. */
#include "writer/convert/core/hooks.h"
#include "writer/convert/core/text.h"
#include "writer/convert/modules/system_tree_writer.h"

/** No process of a spool has it. */
#define MACHINE_GROUP_ID UINT64_MAX

static void define_cpu(struct trace *trace, const struct spool_record *record)
{
	array_append(&trace->cpus,
		     (struct cpu){ record->fields[0], record->fields[1], record->fields[2] });
}

static uint32_t add_group(struct trace *trace, uint64_t id, uint64_t parent_id)
{
	struct location_group group = { .name = trace_string(trace, UNKNOWN_NAME),
					.parent = id_map_get(&trace->group_ids, parent_id) };
	id_map_put(&trace->group_ids, id, trace->groups.count);
	array_append(&trace->groups, group);
	return (uint32_t)trace->groups.count - 1;
}

static void define_process(struct trace *trace, const struct spool_record *record)
{
	uint32_t index = id_map_get(&trace->group_ids, record->fields[0]);
	if (index == NONE)
		index = add_group(trace, record->fields[0], record->fields[2]);
	/* It may become known late. Only an earlier process will do, so no cycle can form. */
	uint32_t parent = id_map_get(&trace->group_ids, record->fields[2]);
	if (parent < index)
		trace->groups.items[index].parent = parent;
	trace->groups.items[index].pid = record->fields[1];
	trace->groups.items[index].name = name_of(trace, record);
}

static void define_rank(struct trace *trace, const struct spool_record *record)
{
	uint32_t index = id_map_get(&trace->group_ids, record->fields[0]);
	if (index != NONE)
		trace->groups.items[index].rank = record->fields[1] + 1;
}

static void define_allowed_cpus(struct trace *trace, const struct spool_record *record)
{
	uint32_t index = id_map_get(&trace->group_ids, record->fields[0]);
	if (index != NONE)
		trace->groups.items[index].allowed_cpus = record->fields[1];
}

static uint32_t add_location(struct trace *trace, uint64_t id, uint64_t group_id)
{
	struct writer location = { .name = trace_string(trace, UNKNOWN_NAME),
				   .group = id_map_get(&trace->group_ids, group_id) };
	if (location.group == NONE)
		location.group = add_group(trace, group_id, 0);
	id_map_put(&trace->location_ids, id, trace->locations.count);
	array_append(&trace->locations, location);
	return (uint32_t)trace->locations.count - 1;
}

static void define_thread(struct trace *trace, const struct spool_record *record)
{
	uint32_t index = id_map_get(&trace->location_ids, record->fields[0]);
	if (index == NONE)
		index = add_location(trace, record->fields[0], record->fields[2]);
	trace->locations.items[index].tid = record->fields[1];
	trace->locations.items[index].name = name_of(trace, record);
}

static uint32_t machine_group(struct trace *trace)
{
	uint32_t index = id_map_get(&trace->group_ids, MACHINE_GROUP_ID);
	if (index == NONE) {
		index = add_group(trace, MACHINE_GROUP_ID, 0);
		trace->groups.items[index].name = trace_string(trace, "system");
		trace->groups.items[index].kind = GROUP_MACHINE;
	}
	return index;
}

static void define_accelerator(struct trace *trace, const struct spool_record *record)
{
	uint32_t user = record->fields[1] ? id_map_get(&trace->group_ids, record->fields[1])
					  : machine_group(trace);
	const char *divider = memchr(record->text, 0, record->text_size);
	if (user == NONE || !divider)
		return;
	uint32_t index = id_map_get(&trace->group_ids, record->fields[0]);
	if (index == NONE)
		index = add_group(trace, record->fields[0], 0);
	if (user >= index)
		return;
	size_t size = (size_t)(divider - record->text);
	trace->groups.items[index] = (struct location_group){
		.name = trace_bytes(trace, record->text, size),
		.parent = user,
		.rank = trace->groups.items[user].rank,
		.kind = GROUP_ACCELERATOR,
		.device = trace_bytes(trace, divider + 1, record->text_size - size - 1),
	};
	if (record->fields[2])
		trace->device_sample_period = record->fields[2];
}

static void define_other_location(struct trace *trace, const struct spool_record *record)
{
	static const enum location_kind kinds[] = { [LOCATION_METRICS] = IS_METRICS,
						    [LOCATION_ACTIVITY] = IS_ACTIVITY,
						    [LOCATION_STREAM] = IS_STREAM };
	if (id_map_get(&trace->location_ids, record->fields[0]) != NONE)
		return;
	if (!record->fields[2])
		machine_group(trace);
	uint32_t index = add_location(trace, record->fields[0],
				      record->fields[2] ? record->fields[2] : MACHINE_GROUP_ID);
	trace->locations.items[index].kind =
		record->fields[1] < COUNT_OF(kinds) ? kinds[record->fields[1]] : IS_METRICS;
	uint32_t name = name_of(trace, record);
	/* Two collectors may each have metrics for one CPU. */
	if (!record->fields[2])
		name = trace_string(trace, string_set_add_distinct(&trace->node_locations,
								   trace_text(trace, name)));
	trace->locations.items[index].name = name;
}

static void attach_streams(struct trace *trace)
{
	/* Readers refuse an archive without a location. */
	if (!trace->locations.count)
		add_location(trace, 0, 0);
	array_for_each (stream, &trace->spool.streams) {
		uint32_t location = id_map_get(&trace->location_ids, stream->id);
		if (location == NONE)
			trace->totals.undefined += stream->event_count;
		else
			trace->locations.items[location].stream = stream;
	}
}

static void summarize(const struct trace *trace, FILE *line)
{
	size_t process_count = 0, thread_count = 0, cpu_count = 0;
	array_for_each (group, &trace->groups)
		process_count += group->kind == GROUP_PROCESS;
	array_for_each (location, &trace->locations) {
		if (location->kind == IS_THREAD)
			thread_count++;
		else if (location->kind == IS_ACTIVITY &&
			 strstr(trace_text(trace, location->name), CPU_LOCATION_INFIX))
			cpu_count++;
	}
	if (cpu_count)
		fprintf(line, ", " COUNTED_FORMAT, COUNTED(cpu_count, "CPU", "CPUs"));
	if (thread_count || !cpu_count)
		fprintf(line, ", " COUNTED_FORMAT ", " COUNTED_FORMAT,
			COUNTED(process_count, "process", "processes"),
			COUNTED(thread_count, "thread", "threads"));
}

static void deinit(struct trace *trace)
{
	array_for_each (location, &trace->locations) {
		if (!location->substream)
			free(location->earliest_starts);
	}
	array_free(&trace->cpus);
	array_free(&trace->groups);
	array_free(&trace->locations);
	id_map_free(&trace->group_ids);
	id_map_free(&trace->location_ids);
	string_set_free(&trace->node_locations);
}

const struct convert_module system_tree_convert_module = {
	.definitions[SPOOL_CPU] = define_cpu,
	.definitions[SPOOL_PROCESS] = define_process,
	.definitions[SPOOL_RANK] = define_rank,
	.definitions[SPOOL_ALLOWED_CPUS] = define_allowed_cpus,
	.definitions[SPOOL_THREAD] = define_thread,
	.definitions[SPOOL_ACCELERATOR] = define_accelerator,
	.definitions[SPOOL_LOCATION] = define_other_location,
	.prepare = attach_streams,
	.write_definitions = write_system_tree,
	.summarize = summarize,
	.deinit = deinit,
};
