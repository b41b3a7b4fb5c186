/*
 * OpenMP's totals. They give each member's work and waiting exactly, but not who waited for whom.
 * A member that always has more work shows in its sum. Where members take turns, the histogram of
 * the barriers shows it: at each barrier one member comes last, so the shortest waits are what a
 * barrier costs by itself, and the rest is imbalance.
 */
#include "report/analysis/openmp/folded.h"

#include "report/analysis/core/scopes.h"

/** The most that a member has above the mean, in all, in the events, and in the totals. */
struct leads {
	uint64_t all, events, totals;
};

static struct leads leads_of(const struct folded_team *team, uint64_t size)
{
	/* Otherwise the threads are not the same in each instance, and their sums say nothing. */
	if (team->members.count != size)
		return (struct leads){ 0 };
	int64_t most[3] = { INT64_MIN, INT64_MIN, INT64_MIN }, sums[3] = { 0 };
	hash_map_for_each_pointer (struct folded_member, member, &team->members) {
		int64_t works[] = { (int64_t)member->event_work + member->work,
				    (int64_t)member->event_work, member->work };
		for (size_t i = 0; i < COUNT_OF(works); i++) {
			most[i] = works[i] > most[i] ? works[i] : most[i];
			sums[i] += works[i];
		}
	}
	uint64_t leads[3];
	for (size_t i = 0; i < COUNT_OF(leads); i++)
		leads[i] = (uint64_t)(most[i] - sums[i] / (int64_t)size);
	return (struct leads){ leads[0], leads[1], leads[2] };
}

/** The sum of the @p count shortest waits at barriers. */
static uint64_t shortest_waits(const struct folded_team *team, uint64_t count)
{
	uint64_t sum = 0;
	for (size_t i = 0; i < HISTOGRAM_BUCKETS && count; i++) {
		uint64_t taken = min_u64(count, team->histogram[i]);
		sum += taken * (bucket_start(i) + bucket_start(i + 1)) / 2;
		count -= taken;
	}
	return sum;
}

/** Over all folded barriers, how much longer the last member worked than the average one. */
static uint64_t imbalance_at_barriers(const struct folded_team *team, uint64_t size,
				      uint64_t stalled)
{
	/* Tasks and locks make members wait for other reasons. */
	if (team->has_tasks)
		return 0;
	uint64_t steps = team->barriers / size;
	uint64_t excuses = (stalled + team->lock_wait + team->in_mpi) * (size - 1);
	/* One that has slept in a barrier is late for the next, unless the region has ended. */
	if (steps > team->forks + team->forks / 2)
		excuses += team->asleep;
	uint64_t wait =
		excess(excess(team->barrier_time, excuses) / size, shortest_waits(team, steps));
	/* A late start explains a wait of its own size. It shortens a far longer one as often as
	 * not. */
	uint64_t late = excess(team->time * size, team->member_time) / size;
	return excess(wait, scale(late, ratio(min_u64(late, wait), wait, 1)));
}

/** Shares a wait among the samples of the members, by how much more each worked than the least. */
static void blame_samples(struct state *openmp, const struct folded_team *team, uint64_t wait)
{
	int64_t least = INT64_MAX;
	hash_map_for_each_pointer (struct folded_member, member, &team->members)
		least = member->work < least ? member->work : least;
	uint64_t leads = 0;
	hash_map_for_each_pointer (struct folded_member, member, &team->members)
		leads += member->sampled ? (uint64_t)(member->work - least) + 1 : 0;
	if (!leads)
		add_to_context(&openmp->barrier_blame, openmp->constructs[team->region].context - 1,
			       wait);
	hash_map_for_each (entry, &team->samples) {
		const struct folded_member *member =
			hash_map_get_pointer(&team->members, entry->key[0], 0);
		double share = ratio((uint64_t)(member->work - least) + 1, leads, 0) *
			       ratio(entry->value, member->sampled, 0);
		add_to_context(&openmp->barrier_blame, (uint32_t)entry->key[1], scale(wait, share));
	}
}

/** @return The waiting, without that for a holder that had no CPU. */
static uint64_t blame_holders(struct state *openmp, const struct folded_team *team, uint64_t size,
			      uint64_t stalled)
{
	uint64_t wait = size > 1 ? excess(team->lock_wait, stalled * (size - 1)) : 0;
	hash_map_for_each (entry, &team->lock_waits) {
		uint32_t holder = folded_holder(openmp, (uint32_t)entry->key[0]);
		uint64_t time = scale(entry->value, ratio(wait, team->lock_wait, 0));
		add_to_context(&openmp->lock_blame, holder, time);
		add_to_context(&openmp->lock_cost, holder, time / size);
	}
	return wait;
}

/** Replaces a part of a sum. */
static void replace(uint64_t *sum, uint64_t old_part, uint64_t new_part)
{
	*sum = excess(*sum + new_part, old_part);
}

static uint64_t useful_time(const struct folded_team *team)
{
	int64_t useful = (int64_t)team->events.useful;
	hash_map_for_each_pointer (struct folded_member, member, &team->members)
		useful += member->work;
	return useful > 0 ? (uint64_t)useful : 0;
}

static void add_to_process(struct state *openmp, const struct folded_team *team, uint64_t size)
{
	struct openmp_process *process = team->process;
	if (team->is_nested) {
		process->inside += team->time * (size - 1);
		openmp->nested_time += team->time;
		return;
	}
	process->inside += team->time * size;
	process->folded_time += team->time;
	process->most_members = (uint32_t)max_u64(process->most_members, size);
}

static uint64_t size_of(const struct folded_team *team)
{
	if (team->forks)
		return max_u64((team->arrivals + team->forks / 2) / team->forks, 1);
	return team->event_size ? team->event_size : max_u64(team->members.count, 1);
}

/** The share of the waiting that events show in which no folded task ran. */
static double true_share_of_waits(const struct folded_team *team)
{
	return 1 -
	       ratio(min_u64(excess(team->tasks_in_waits, team->waits), team->event_barrier_wait),
		     team->event_barrier_wait, 0);
}

static void add_to_construct(struct state *openmp, const struct folded_team *team, uint64_t size)
{
	const struct openmp_times *events = &team->events;
	const struct openmp_process *process = team->process;
	uint64_t stalled =
		team->preempted +
		scale(process->idle_preempted, ratio(team->time, process->end - process->begin, 0));
	uint64_t inside =
		events->useful + events->imbalance + events->least_idle + team->time * size;
	uint64_t useful = min_u64(useful_time(team), inside);
	struct leads leads = leads_of(team, size);
	double is_true = true_share_of_waits(team);
	uint64_t in_turns = excess(imbalance_at_barriers(team, size, stalled), leads.totals);
	uint64_t steps = max_u64(team->barriers / size, team->forks);
	/* Turns at the barriers inside one instance even out by its end. */
	uint64_t imbalance = leads.all * size +
			     scale(excess(events->imbalance, leads.events * size), is_true) +
			     scale(in_turns * size, ratio(team->forks, steps, 0));
	uint64_t step_imbalance = leads.all + in_turns +
				  scale(excess(team->event_steps_imbalance, leads.events), is_true);
	if (team->is_dynamic) {
		imbalance = excess(imbalance, stalled * size);
		step_imbalance = excess(step_imbalance, stalled);
	}
	/* As in serial code, MPI counts neither for nor against OpenMP. */
	inside -= min_u64(inside - useful, team->in_mpi * size);
	step_imbalance = excess(step_imbalance, team->in_mpi / size);
	imbalance = min_u64(excess(imbalance, team->in_mpi), inside - useful);
	uint64_t delay = min_u64(inside - useful - imbalance, stalled * size);
	uint64_t least_idle = inside - useful - imbalance - delay;

	struct construct *construct = &openmp->constructs[team->region];
	struct parallel_region *sums = &construct->sums;
	sums->instances += team->forks;
	sums->time += team->time;
	sums->threads = (uint32_t)max_u64(sums->threads, size);
	sums->lock_wait += blame_holders(openmp, team, size, stalled);
	replace(&sums->barrier_wait, team->tasks_in_waits, team->waits);
	replace(&sums->times.useful, events->useful, useful);
	replace(&sums->times.imbalance, events->imbalance, imbalance);
	replace(&sums->times.least_idle, events->least_idle, least_idle);
	replace(&construct->mean_work, events->useful / size, useful / size);
	replace(&construct->mean_idle, (events->imbalance + events->least_idle) / size,
		(imbalance + least_idle) / size);
	replace(&construct->step_imbalance, team->event_steps_imbalance, step_imbalance);
	if (team->is_dynamic)
		replace(&construct->dynamic_imbalance, team->event_steps_imbalance, step_imbalance);
	construct->steps += steps;
	openmp->results.preempted += delay;
	openmp->stalled += delay / size;
}

/** A member that ran folded tasks in a barrier did not wait for anyone then. */
static void correct_blame_of_events(struct state *openmp)
{
	struct hash_map waits = { 0 };
	hash_map_for_each_pointer (struct folded_team, team, &openmp->folded->teams) {
		add_to_map(&waits, team->region, false, team->event_barrier_wait);
		add_to_map(&waits, team->region, true,
			   scale(team->event_barrier_wait, true_share_of_waits(team)));
	}
	for (uint32_t context = 0; context < openmp->barrier_blame.count; context++) {
		uint64_t *blame = &openmp->barrier_blame.items[context];
		uint32_t parallel =
			*blame ? scope_of_kind(openmp->run, context, REGION_PARALLEL) : NONE;
		if (parallel == NONE)
			continue;
		uint32_t region = region_of(openmp->run, parallel);
		*blame = scale(*blame, ratio(hash_map_get(&waits, region, true),
					     hash_map_get(&waits, region, false), 1));
	}
	hash_map_free(&waits);
}

void folded_finish(struct state *openmp)
{
	correct_blame_of_events(openmp);
	hash_map_for_each_pointer (struct folded_team, team, &openmp->folded->teams) {
		if (!team->has_totals)
			continue;
		uint64_t size = size_of(team);
		add_to_construct(openmp, team, size);
		add_to_process(openmp, team, size);
		uint64_t idle = excess(team->waits, team->tasks_in_waits);
		blame_samples(openmp, team,
			      excess(idle, size * shortest_waits(team, team->barriers / size)));
	}
	hash_map_for_each (entry, &openmp->folded->not_task_time)
		replace(&openmp->constructs[entry->key[0]].task_time, entry->value, 0);
}
