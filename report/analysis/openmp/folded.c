/* Adds up OpenMP's totals for each parallel region and each of its members. */
#include "report/analysis/openmp/folded.h"

#include "report/analysis/core/scopes.h"

struct folded_teams *folded_teams_create(void)
{
	return xcalloc(1, sizeof(struct folded_teams));
}

/** @return NULL outside any parallel region. */
static struct folded_team *team_at(struct state *openmp, struct openmp_process *process,
				   uint32_t context)
{
	context = scope_of_kind(openmp->run, context, REGION_PARALLEL);
	if (context == NONE)
		return NULL;
	uint32_t region = region_of(openmp->run, context);
	struct hash_map *teams = &openmp->folded->teams;
	struct folded_team *team = hash_map_get_pointer(teams, region, (uintptr_t)process);
	if (!team) {
		team = xcalloc(1, sizeof(*team));
		team->region = region;
		team->process = process;
		hash_map_put(teams, region, (uintptr_t)process, (uintptr_t)team);
	}
	if (!openmp->constructs[region].context)
		openmp->constructs[region].context = context + 1;
	return team;
}

static struct folded_member *member_of(struct folded_team *team, uint32_t location)
{
	struct folded_member *member = hash_map_get_pointer(&team->members, location, 0);
	if (!member) {
		member = xcalloc(1, sizeof(*member));
		hash_map_put(&team->members, location, 0, (uintptr_t)member);
	}
	return member;
}

void folded_note_member(struct state *openmp, const struct instance *instance, uint32_t location,
			uint64_t work)
{
	struct folded_team *team = team_at(openmp, instance->process, instance->context);
	if (team)
		member_of(team, location)->event_work += work;
}

void folded_note_instance(struct state *openmp, const struct instance *instance,
			  struct openmp_times times)
{
	struct folded_team *team = team_at(openmp, instance->process, instance->context);
	if (!team)
		return;
	team->events.useful += times.useful;
	team->events.imbalance += times.imbalance;
	team->events.least_idle += times.least_idle;
	team->event_steps_imbalance += instance->step.imbalance;
	team->event_barrier_wait += instance->barrier_wait;
	team->event_size = (uint32_t)max_u64(team->event_size, instance->joined);
}

void folded_note_holder(struct state *openmp, uint32_t context, uint32_t holder)
{
	hash_map_put(&openmp->folded->holders, context, 0, holder + UINT64_C(1));
}

uint32_t folded_holder(const struct state *openmp, uint32_t context)
{
	uint64_t known = hash_map_get(&openmp->folded->holders, context, 0);
	return known ? (uint32_t)(known - 1) : context;
}

static bool is_in_team_wait(const struct run *run, uint32_t context)
{
	uint32_t scope = deciding_scope(run, context);
	return scope != NONE && is_team_wait(kind_of(run, scope));
}

static void take_from_task(struct state *openmp, uint32_t context, uint64_t time)
{
	uint32_t task = scope_of_kind(openmp->run, context, REGION_TASK);
	if (task != NONE)
		add_to_map(&openmp->folded->not_task_time, region_of(openmp->run, task), 0, time);
}

static void take_instances(struct state *openmp, struct folded_team *team,
			   const struct event *event)
{
	struct run *run = openmp->run;
	struct openmp_thread *thread = &openmp->threads[event->location];
	const uint64_t *values = event->totals->values;
	member_of(team, event->location)->work +=
		(int64_t)excess(values[TOTAL_TIME], values[TOTAL_WAITING]);
	team->arrivals += values[TOTAL_COUNT];
	team->member_time += values[TOTAL_TIME];
	if (event->totals->operation != FOLDED_FORK) {
		run->threads[event->location].is_worker = true;
		run->threads[event->location].waits_in_openmp |= !thread->memberships.count;
		return;
	}
	team->forks += values[TOTAL_COUNT];
	team->time += values[TOTAL_TIME];
	team->is_nested |=
		scope_of_kind(run, parent_context(run, event->id), REGION_PARALLEL) != NONE;
	thread->has_forked = thread->process->has_forked = true;
}

static void take_tasks(struct state *openmp, struct folded_team *team, const struct event *event)
{
	const uint64_t *values = event->totals->values;
	struct construct *task = &openmp->constructs[region_of(openmp->run, event->id)];
	task->context = event->id + 1;
	task->tasks += values[TOTAL_COUNT];
	openmp->results.tasks += values[TOTAL_COUNT];
	if (!team)
		return;
	task->task_time += values[TOTAL_TIME];
	task->parallel = team->region + 1;
	team->is_dynamic = team->has_tasks = true;
	uint32_t outer = scope_around(openmp->run, event);
	if (!is_in_team_wait(openmp->run, outer)) {
		take_from_task(openmp, outer, values[TOTAL_TIME]);
		return;
	}
	team->tasks_in_waits += values[TOTAL_TIME];
	member_of(team, event->location)->work += (int64_t)values[TOTAL_TIME];
}

static void take_waits(struct state *openmp, struct folded_team *team, const struct event *event)
{
	const uint64_t *values = event->totals->values;
	uint32_t outer = scope_around(openmp->run, event);
	if (is_in_team_wait(openmp->run, outer))
		return;
	take_from_task(openmp, outer, values[TOTAL_TIME]);
	member_of(team, event->location)->work -= (int64_t)values[TOTAL_TIME];
	team->waits += values[TOTAL_TIME];
	if (kind_of(openmp->run, event->id) != REGION_BARRIER)
		return;
	team->barriers += values[TOTAL_COUNT];
	team->barrier_time += values[TOTAL_TIME];
	for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++)
		team->histogram[i] += values[TOTAL_HISTOGRAM + i];
}

static void take_locks(struct state *openmp, struct folded_team *team, const struct event *event)
{
	uint64_t time = event->totals->values[TOTAL_WAITING];
	take_from_task(openmp, event->id, time);
	member_of(team, event->location)->work -= (int64_t)time;
	team->lock_wait += time;
	add_to_map(&team->lock_waits, event->id, 0, time);
}

static void take_mpi_calls(struct state *openmp, const struct event *event)
{
	struct openmp_thread *thread = &openmp->threads[event->location];
	struct folded_team *team = team_at(openmp, thread->process, event->id);
	uint64_t time = event->totals->values[TOTAL_TIME];
	if (!team) {
		thread->unjudged += time;
		return;
	}
	take_from_task(openmp, event->id, time);
	member_of(team, event->location)->work -= (int64_t)time;
	team->in_mpi += time;
	team->has_totals = true;
}

void folded_take_totals(struct state *openmp, const struct event *event)
{
	struct run *run = openmp->run;
	enum region_kind kind = kind_of(run, event->id);
	if (kind == REGION_MPI_CALL)
		take_mpi_calls(openmp, event);
	if (run->trace->regions.items[region_of(run, event->id)].paradigm != OTF2_PARADIGM_OPENMP)
		return;
	struct folded_team *team =
		team_at(openmp, openmp->threads[event->location].process, event->id);
	if (kind == REGION_TASK)
		take_tasks(openmp, team, event);
	if (!team)
		return;
	team->has_totals = true;
	team->is_dynamic |= kind == REGION_DYNAMIC_LOOP;
	if (kind == REGION_PARALLEL)
		take_instances(openmp, team, event);
	else if (is_team_wait(kind))
		take_waits(openmp, team, event);
	else if (kind == REGION_LOCK_WAIT)
		take_locks(openmp, team, event);
}

void folded_take_off_cpu(struct state *openmp, const struct event *event)
{
	const struct run *run = openmp->run;
	const struct hidden_off_cpu *hidden = &run->hidden;
	struct openmp_thread *thread = &openmp->threads[event->location];
	struct openmp_process *process = thread->process;
	bool is_worker = run->threads[event->location].is_worker;
	struct folded_team *team = team_at(openmp, process, hidden->scope);
	bool waits = waits_at(run, hidden->scope, false);
	if (!hidden->is_preempted) {
		if (team && waits)
			team->asleep += hidden->time;
		return;
	}
	if (!team) {
		if (hidden->seen_by == NONE && is_worker)
			process->idle_preempted += hidden->time;
		else if (hidden->seen_by == NONE && thread->has_forked)
			process->serial_preempted += hidden->time;
		return;
	}
	team->has_totals = true;
	team->preempted += hidden->time;
	/* The events of an instance have taken it from the work already, even if it lay in a wait.
	 */
	bool is_seen = hidden->seen_by != NONE && thread->memberships.count;
	if (is_seen == waits)
		member_of(team, event->location)->work +=
			is_seen ? (int64_t)hidden->time : -(int64_t)hidden->time;
	if (!is_seen && !waits)
		take_from_task(openmp, hidden->scope, hidden->time);
	if (hidden->seen_by != NONE && !is_seen && !is_worker)
		process->folded_preempted += hidden->time;
}

bool folded_take_sample(struct state *openmp, const struct event *event)
{
	const struct run *run = openmp->run;
	const struct openmp_thread *thread = &openmp->threads[event->location];
	struct folded_team *team = team_at(openmp, thread->process, event->id);
	if (!team)
		return false;
	if (!run->sample.waits) {
		add_to_map(&team->samples, event->location, event->id, run->sample.amount);
		member_of(team, event->location)->sampled += run->sample.amount;
	}
	return run->folded_scope != NONE && (run->sample.waits || !thread->memberships.count);
}
