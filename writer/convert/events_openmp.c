/* OpenMP's forks, teams, tasks and locks. Its constructs are regions like any other. */
#include "protocol/omp_records.h"
#include "writer/convert/location.h"

static uint32_t find_team(const struct trace *trace, uint64_t series, uint64_t instance)
{
	const struct team_change *changes = trace->team_changes.items;
	size_t low = 0, high = trace->team_changes.count;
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

static const struct construct *innermost(const struct location *location)
{
	return &location->constructs.items[location->constructs.count - 1];
}

static uint32_t current_team(const struct location *location)
{
	return location->constructs.count ? innermost(location)->team : NONE;
}

static void begin_construct(struct location *location, bool is_team, uint32_t team)
{
	array_append(&location->constructs,
		     (struct construct){ is_team, team, location->entered.count });
	++*(is_team ? &location->open_teams : &location->open_forks);
}

/** @return false for a team that was never defined, and so never begun in the archive. */
static bool end_innermost(struct location *location)
{
	struct construct construct = *innermost(location);
	location->constructs.count--;
	--*(construct.is_team ? &location->open_teams : &location->open_forks);
	if (!construct.is_team)
		OTF2_EvtWriter_ThreadJoin(AT(location), OTF2_PARADIGM_OPENMP);
	else if (construct.team != NONE)
		OTF2_EvtWriter_ThreadTeamEnd(AT(location),
					     team_communicator(location->trace, construct.team));
	else
		return false;
	return true;
}

static void supply_end(struct location *location)
{
	regions_leave_until(location, innermost(location)->regions_outside);
	location->totals.supplied += end_innermost(location);
}

static bool end_construct(struct location *location, bool is_team)
{
	if (!(is_team ? location->open_teams : location->open_forks)) {
		location->totals.skipped++;
		return true;
	}
	while (innermost(location)->is_team != is_team)
		supply_end(location);
	return end_innermost(location);
}

static bool on_fork(struct location *location, const uint64_t *fields)
{
	OTF2_EvtWriter_ThreadFork(AT(location), OTF2_PARADIGM_OPENMP, (uint32_t)fields[0]);
	begin_construct(location, false, current_team(location));
	location->totals.parallel_regions++;
	return true;
}

static bool on_join(struct location *location, const uint64_t *fields)
{
	(void)fields;
	return end_construct(location, false);
}

static bool on_team_begin(struct location *location, const uint64_t *fields)
{
	uint32_t team = find_team(location->trace, fields[0], fields[1]);
	begin_construct(location, true, team);
	if (team == NONE)
		return false;
	OTF2_EvtWriter_ThreadTeamBegin(AT(location), team_communicator(location->trace, team));
	return true;
}

static bool on_team_end(struct location *location, const uint64_t *fields)
{
	(void)fields;
	return end_construct(location, true);
}

/** @return At least the team's size if the creator is no member. */
static uint64_t rank_of_creator(const struct trace *trace, uint32_t team, uint64_t creator)
{
	if (creator < CREATOR_BY_THREAD)
		return creator;
	uint32_t thread = id_map_get(&trace->thread_ids, creator - CREATOR_BY_THREAD);
	const uint64_t *members = (const void *)trace->teams.strings.items[team].text;
	uint32_t rank = 0;
	while (rank < team_size(trace, team) && members[rank] != thread)
		rank++;
	return rank;
}

static bool write_task(struct location *location, const uint64_t *fields,
		       __typeof__(OTF2_EvtWriter_ThreadTaskCreate) *write_event)
{
	uint32_t team = current_team(location);
	if (team == NONE)
		return false;
	uint64_t rank = rank_of_creator(location->trace, team, fields[0]);
	if (rank >= team_size(location->trace, team))
		return false;
	write_event(AT(location), team_communicator(location->trace, team), (uint32_t)rank,
		    (uint32_t)fields[1]);
	return true;
}

static bool on_task_create(struct location *location, const uint64_t *fields)
{
	return write_task(location, fields, OTF2_EvtWriter_ThreadTaskCreate);
}

static bool on_task_switch(struct location *location, const uint64_t *fields)
{
	return write_task(location, fields, OTF2_EvtWriter_ThreadTaskSwitch);
}

static bool on_task_complete(struct location *location, const uint64_t *fields)
{
	return write_task(location, fields, OTF2_EvtWriter_ThreadTaskComplete);
}

static bool on_lock_acquire(struct location *location, const uint64_t *fields)
{
	OTF2_EvtWriter_ThreadAcquireLock(AT(location), OTF2_PARADIGM_OPENMP, (uint32_t)fields[0],
					 (uint32_t)fields[1]);
	return true;
}

static bool on_lock_release(struct location *location, const uint64_t *fields)
{
	OTF2_EvtWriter_ThreadReleaseLock(AT(location), OTF2_PARADIGM_OPENMP, (uint32_t)fields[0],
					 (uint32_t)fields[1]);
	return true;
}

static bool on_task_depend(struct location *location, const uint64_t *fields)
{
	if (fields[0] >= DEPENDENCE_PARAMETERS)
		return false;
	OTF2_EvtWriter_ParameterUnsignedInt(AT(location), (OTF2_ParameterRef)fields[0], fields[1]);
	return true;
}

event_family openmp_events = {
	[SPOOL_FORK] = on_fork,
	[SPOOL_JOIN] = on_join,
	[SPOOL_TEAM_BEGIN] = on_team_begin,
	[SPOOL_TEAM_END] = on_team_end,
	[SPOOL_TASK_CREATE] = on_task_create,
	[SPOOL_TASK_SWITCH] = on_task_switch,
	[SPOOL_TASK_COMPLETE] = on_task_complete,
	[SPOOL_TASK_DEPEND] = on_task_depend,
	[SPOOL_LOCK_ACQUIRE] = on_lock_acquire,
	[SPOOL_LOCK_RELEASE] = on_lock_release,
};

void openmp_end(struct location *location)
{
	while (location->constructs.count)
		supply_end(location);
	array_free(&location->constructs);
}
