/* Where events happen: CPUs, processes, accelerators, their locations, and teams of those. */
#include "writer/convert/definitions.h"

/** No process of a spool has it. */
#define MACHINE_PROCESS_ID UINT64_MAX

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

static void define_allowed_cpus(struct trace *trace, const struct spool_record *record)
{
	uint32_t index = id_map_get(&trace->process_ids, record->fields[0]);
	if (index != NONE)
		trace->processes.items[index].allowed_cpus = record->fields[1];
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
	uint32_t name = name_of(trace, record);
	/* Two sources may each have metrics for one CPU. */
	if (!record->fields[2])
		name = trace_string(trace, string_set_add_distinct(&trace->node_locations,
								   trace_text(trace, name)));
	trace->threads.items[index].name = name;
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

void locations_complete(struct trace *trace)
{
	attach_streams(trace);
	if (trace->team_changes.count)
		qsort(trace->team_changes.items, trace->team_changes.count,
		      sizeof(*trace->team_changes.items), compare_team_changes);
}

definition_family location_definitions = {
	[SPOOL_CPU] = define_cpu,	    [SPOOL_PROCESS] = define_process,
	[SPOOL_RANK] = define_rank,	    [SPOOL_ALLOWED_CPUS] = define_allowed_cpus,
	[SPOOL_THREAD] = define_thread,	    [SPOOL_ACCELERATOR] = define_accelerator,
	[SPOOL_LOCATION] = define_location, [SPOOL_TEAM] = define_team,
};
