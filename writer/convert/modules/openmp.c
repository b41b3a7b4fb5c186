/* OpenMP's forks, teams, tasks and locks. Its constructs are regions like any other. */
#include "protocol/omp_records.h"
#include "writer/convert/core/hooks.h"
#include "writer/convert/core/text.h"

/** From this instance on, a series has these members. */
struct team_change {
	uint64_t series, instance;
	uint32_t team, arrival;
};

struct openmp_trace {
	struct string_set teams; /**< Of locations by rank, as uint64_t. */
	ARRAY(struct team_change) team_changes;
	_Atomic uint64_t parallel_regions;
};

/** A fork or a team that has not ended. */
struct construct {
	bool is_team;
	uint32_t team; /**< The innermost one, this included; may be NONE. */
	size_t regions_outside;
};

struct openmp_location {
	ARRAY(struct construct) constructs;
	size_t open_count[2]; /**< By is_team. */
	uint64_t parallel_regions;
};

/** The teams' communicators follow the location groups' thread contingents. */
static uint32_t team_communicator(const struct trace *trace, size_t team)
{
	return (uint32_t)(trace->groups.count + team);
}

static uint32_t team_size(const struct trace *trace, size_t team)
{
	return (uint32_t)(trace->openmp->teams.strings.items[team].size / sizeof(uint64_t));
}

static void define_team(struct trace *trace, const struct spool_record *record)
{
	size_t listed = record->text_size / sizeof(uint32_t), known = 0;
	if (listed > trace->locations.count)
		listed = trace->locations.count;
	AUTO_FREE uint64_t *members = xcalloc(listed, sizeof(*members));
	for (size_t rank = 0; rank < listed; rank++) {
		uint32_t id;
		memcpy(&id, record->text + rank * sizeof(id), sizeof(id));
		uint32_t location = id_map_get(&trace->location_ids, id);
		if (location != NONE)
			members[known++] = location;
	}
	struct team_change change = { record->fields[0], record->fields[1], NONE,
				      (uint32_t)trace->openmp->team_changes.count };
	if (known)
		change.team = string_set_add(&trace->openmp->teams, (const char *)members,
					     known * sizeof(*members));
	array_append(&trace->openmp->team_changes, change);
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

static void sort_team_changes(struct trace *trace)
{
	trace->team_count = (uint32_t)trace->openmp->teams.strings.count;
	if (trace->openmp->team_changes.count)
		qsort(trace->openmp->team_changes.items, trace->openmp->team_changes.count,
		      sizeof(*trace->openmp->team_changes.items), compare_team_changes);
}

static uint32_t find_team(const struct trace *trace, uint64_t series, uint64_t instance)
{
	const struct team_change *changes = trace->openmp->team_changes.items;
	size_t low = 0, high = trace->openmp->team_changes.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (changes[middle].series < series ||
		    (changes[middle].series == series && changes[middle].instance <= instance))
			low = middle + 1;
		else
			high = middle;
	}
	return low && changes[low - 1].series == series ? changes[low - 1].team : NONE;
}

static const struct construct *innermost(const struct event_writer *writer)
{
	return &writer->openmp->constructs.items[writer->openmp->constructs.count - 1];
}

static uint32_t current_team(const struct event_writer *writer)
{
	return writer->openmp->constructs.count ? innermost(writer)->team : NONE;
}

static void begin_construct(struct event_writer *writer, bool is_team, uint32_t team)
{
	array_append(&writer->openmp->constructs,
		     (struct construct){ is_team, team, writer->entered.count });
	writer->openmp->open_count[is_team]++;
}

/** @return false for a team that was never defined, and so never begun in the archive. */
static bool end_innermost(struct event_writer *writer)
{
	struct construct construct = *innermost(writer);
	writer->openmp->constructs.count--;
	writer->openmp->open_count[construct.is_team]--;
	if (!construct.is_team)
		OTF2_EvtWriter_ThreadJoin(AT(writer), OTF2_PARADIGM_OPENMP);
	else if (construct.team != NONE)
		OTF2_EvtWriter_ThreadTeamEnd(AT(writer),
					     team_communicator(writer->trace, construct.team));
	else
		return false;
	return true;
}

static void supply_end(struct event_writer *writer)
{
	regions_leave_until(writer, innermost(writer)->regions_outside);
	if (end_innermost(writer))
		writer->totals.supplied++;
}

static bool end_construct(struct event_writer *writer, bool is_team)
{
	if (!writer->openmp->open_count[is_team]) {
		writer->totals.skipped++;
		return true;
	}
	while (innermost(writer)->is_team != is_team)
		supply_end(writer);
	return end_innermost(writer);
}

static bool on_fork(struct event_writer *writer, const uint64_t *fields)
{
	OTF2_EvtWriter_ThreadFork(AT(writer), OTF2_PARADIGM_OPENMP, (uint32_t)fields[0]);
	begin_construct(writer, false, current_team(writer));
	writer->openmp->parallel_regions++;
	return true;
}

static bool on_join(struct event_writer *writer, const uint64_t *fields)
{
	(void)fields;
	return end_construct(writer, false);
}

static bool on_team_begin(struct event_writer *writer, const uint64_t *fields)
{
	uint32_t team = find_team(writer->trace, fields[0], fields[1]);
	begin_construct(writer, true, team);
	if (team == NONE)
		return false;
	OTF2_EvtWriter_ThreadTeamBegin(AT(writer), team_communicator(writer->trace, team));
	return true;
}

static bool on_team_end(struct event_writer *writer, const uint64_t *fields)
{
	(void)fields;
	return end_construct(writer, true);
}

/** @return At least the team's size if the creator is no member. */
static uint64_t rank_of_creator(const struct trace *trace, uint32_t team, uint64_t creator)
{
	if (creator < CREATOR_BY_THREAD)
		return creator;
	uint32_t location = id_map_get(&trace->location_ids, creator - CREATOR_BY_THREAD);
	const uint64_t *members = (const void *)trace->openmp->teams.strings.items[team].text;
	uint32_t rank = 0;
	while (rank < team_size(trace, team) && members[rank] != location)
		rank++;
	return rank;
}

static bool write_task(struct event_writer *writer, const uint64_t *fields,
		       __typeof__(OTF2_EvtWriter_ThreadTaskCreate) *write_event)
{
	uint32_t team = current_team(writer);
	if (team == NONE)
		return false;
	uint64_t rank = rank_of_creator(writer->trace, team, fields[0]);
	if (rank >= team_size(writer->trace, team))
		return false;
	write_event(AT(writer), team_communicator(writer->trace, team), (uint32_t)rank,
		    (uint32_t)fields[1]);
	return true;
}

static bool on_task_create(struct event_writer *writer, const uint64_t *fields)
{
	return write_task(writer, fields, OTF2_EvtWriter_ThreadTaskCreate);
}

static bool on_task_switch(struct event_writer *writer, const uint64_t *fields)
{
	return write_task(writer, fields, OTF2_EvtWriter_ThreadTaskSwitch);
}

static bool on_task_complete(struct event_writer *writer, const uint64_t *fields)
{
	return write_task(writer, fields, OTF2_EvtWriter_ThreadTaskComplete);
}

static bool on_lock_acquire(struct event_writer *writer, const uint64_t *fields)
{
	OTF2_EvtWriter_ThreadAcquireLock(AT(writer), OTF2_PARADIGM_OPENMP, (uint32_t)fields[0],
					 (uint32_t)fields[1]);
	return true;
}

static bool on_lock_release(struct event_writer *writer, const uint64_t *fields)
{
	OTF2_EvtWriter_ThreadReleaseLock(AT(writer), OTF2_PARADIGM_OPENMP, (uint32_t)fields[0],
					 (uint32_t)fields[1]);
	return true;
}

static bool on_task_depend(struct event_writer *writer, const uint64_t *fields)
{
	if (fields[0] >= DEPENDENCE_COUNT)
		return false;
	OTF2_EvtWriter_ParameterUnsignedInt(AT(writer), (OTF2_ParameterRef)fields[0], fields[1]);
	return true;
}

static void end_constructs(struct event_writer *writer)
{
	while (writer->openmp->constructs.count)
		supply_end(writer);
}

static void end_location(struct event_writer *writer)
{
	end_constructs(writer);
	array_free(&writer->openmp->constructs);
	writer->trace->openmp->parallel_regions += writer->openmp->parallel_regions;
}

static void write_parameters(struct definition_writer *writer)
{
	static const char *const names[DEPENDENCE_COUNT] = { "depend(in)", "depend(out)",
							     "depend(mutexinoutset)",
							     "depend(inoutset)" };
	for (uint32_t i = 0; i < DEPENDENCE_COUNT; i++)
		OTF2_GlobalDefWriter_WriteParameter(writer->otf2, i,
						    define_string(writer, names[i]),
						    OTF2_PARAMETER_TYPE_UINT64);
}

static void write_definitions(struct definition_writer *writer)
{
	const struct trace *trace = writer->trace;
	write_parameters(writer);
	if (!trace->openmp->teams.strings.count && !trace->openmp->parallel_regions)
		return;
	write_paradigm(writer, OTF2_PARADIGM_OPENMP, "OpenMP",
		       OTF2_PARADIGM_CLASS_THREAD_FORK_JOIN);
	for (size_t i = 0; i < trace->openmp->teams.strings.count && keep_defining(writer, i);
	     i++) {
		uint32_t name = define_new_string(writer, xasprintf("OpenMP team %zu", i));
		write_communicator(writer, team_communicator(trace, i), name, OTF2_PARADIGM_OPENMP,
				   (const void *)trace->openmp->teams.strings.items[i].text,
				   team_size(trace, i));
	}
}

static void summarize(const struct trace *trace, FILE *line)
{
	uint64_t count = trace->openmp->parallel_regions + trace->folded.parallel_regions;
	if (count)
		fprintf(line, ", " COUNTED_FORMAT,
			COUNTED(count, "OpenMP region", "OpenMP regions"));
}

static void deinit(struct trace *trace)
{
	string_set_free(&trace->openmp->teams);
	array_free(&trace->openmp->team_changes);
}

const struct convert_module openmp_convert_module = {
	.trace_size = sizeof(struct openmp_trace),
	.location_size = sizeof(struct openmp_location),
	.definitions[SPOOL_TEAM] = define_team,
	.events[SPOOL_FORK] = on_fork,
	.events[SPOOL_JOIN] = on_join,
	.events[SPOOL_TEAM_BEGIN] = on_team_begin,
	.events[SPOOL_TEAM_END] = on_team_end,
	.events[SPOOL_TASK_CREATE] = on_task_create,
	.events[SPOOL_TASK_SWITCH] = on_task_switch,
	.events[SPOOL_TASK_COMPLETE] = on_task_complete,
	.events[SPOOL_TASK_DEPEND] = on_task_depend,
	.events[SPOOL_LOCK_ACQUIRE] = on_lock_acquire,
	.events[SPOOL_LOCK_RELEASE] = on_lock_release,
	.gap = end_constructs,
	.location_end = end_location,
	.prepare = sort_team_changes,
	.write_definitions = write_definitions,
	.summarize = summarize,
	.deinit = deinit,
};
