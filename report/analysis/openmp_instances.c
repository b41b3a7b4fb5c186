/* One execution of a parallel region: its beginning, and what it adds to the sums at its end. */
#include "report/analysis/openmp.h"

struct instance *instance_begin(struct analysis *analysis, const struct event *event)
{
	struct openmp *openmp = analysis->teams;
	const struct team *team = &analysis->trace->teams.items[event->id];
	struct openmp_process *process = openmp->threads[event->location].process;
	struct instance *instance = xcalloc(1, sizeof(*instance));
	instance->number = ++openmp->instance_count;
	instance->team = event->id;
	instance->size = team->size;
	instance->context = NONE;
	instance->start = instance->blamed_until = event->time;
	if (team->size && team->locations[0] != NONE &&
	    openmp->threads[team->locations[0]].is_forking)
		instance->start = openmp->threads[team->locations[0]].fork_time;
	if (!process->instances++) {
		instance->start = max_u64(instance->start, process->serial_since);
		instance->serial_before = instance->start - process->serial_since;
		process->serial_time += instance->serial_before;
	}
	return openmp->newest[event->id] = instance;
}

void instance_end_step(struct instance *instance)
{
	instance->step.imbalance += excess(instance->step.most_work,
					   instance->step.work / max_u64(instance->joined, 1));
	instance->step.work = instance->step.most_work = instance->step.arrived = 0;
}

/**
 * A preempted thread neither works nor waits. What that delayed the team by is taken out of the
 * instance, so that other programs on the node do not pass for a fault of this one.
 */
static void add_instance(struct analysis *analysis, struct instance *instance, uint64_t time)
{
	uint32_t members = instance->joined;
	uint64_t least_idle = excess(time, instance->most_work);
	uint64_t delay = min_u64(least_idle, max_u64(instance->preempted_of_busiest,
						     instance->most_preempted_at_work));
	struct construct *construct =
		&analysis->teams->constructs[region_of(analysis, instance->context)];
	struct parallel_region *sums = &construct->sums;
	construct->context = instance->context + 1;
	sums->instances++;
	sums->time += time;
	sums->threads = (uint32_t)max_u64(sums->threads, members);
	sums->barrier_wait += instance->barrier_wait;
	sums->lock_wait += instance->lock_wait;
	sums->times.useful += instance->work;
	sums->times.imbalance += instance->most_work * members - instance->work;
	sums->times.least_idle += (least_idle - delay) * members;
	analysis->openmp.preempted += delay * members;
	instance_end_step(instance);
	construct->steps += max_u64(instance->step.count, 1);
	construct->step_imbalance += instance->step.imbalance;
	construct->mean_work += instance->work / members;
	construct->mean_idle += excess(time, instance->work / members);
	construct->serial_before += instance->serial_before;
}

void instance_end(struct analysis *analysis, struct openmp_process *process,
		  struct instance *instance, uint64_t now)
{
	uint64_t time = now - instance->start;
	/* Tasks outside any parallel region have a team too. */
	if (instance->context == NONE && !instance->is_nested)
		process->serial_time += time;
	if (instance->context != NONE && time) {
		add_instance(analysis, instance, time);
		process->inside += time * (instance->joined - instance->is_nested);
	}
	if (!--process->instances)
		process->serial_since = now;
	if (analysis->teams->newest[instance->team] == instance)
		analysis->teams->newest[instance->team] = NULL;
	free(instance);
}
