/* One execution of a parallel region: its beginning, and what it adds to the sums at its end. */
#include "report/analysis/openmp/state.h"

struct instance *instance_begin(struct state *openmp, const struct event *event)
{
	const struct team *team = &openmp->run->trace->teams.items[event->id];
	struct openmp_process *process = openmp->threads[event->location].process;
	struct instance *instance = xcalloc(1, sizeof(*instance));
	instance->number = ++openmp->instance_count;
	instance->team = event->id;
	instance->size = team->size;
	instance->context = NONE;
	instance->start = instance->blamed_until = event->time;
	instance->process = process;
	instance->stalled_then = stall_clock(process, event->time);
	const struct openmp_thread *forker = NULL;
	if (team->size && team->locations[0] != NONE)
		forker = &openmp->threads[team->locations[0]];
	if (forker && forker->is_forking && forker->process == process) {
		instance->start = forker->fork_time;
		instance->stalled_then = forker->stalled_at_fork;
	}
	instance->step.stalled_then = instance->stalled_then;
	process->instances++;
	if (process->instances == 1) {
		instance->start = max_u64(instance->start, process->serial_since);
		instance->serial_before = instance->start - process->serial_since;
		process->serial_time += instance->serial_before;
	}
	openmp->newest[event->id] = instance;
	return instance;
}

void instance_end_step(struct instance *instance, uint64_t now)
{
	uint64_t mean_work =
		(instance->step.work + instance->step.in_mpi) / max_u64(instance->joined, 1);
	uint64_t imbalance = excess(instance->step.most_work, mean_work);
	uint64_t stalled = stall_clock(instance->process, now);
	if (instance->step.is_dynamic) {
		imbalance = excess(imbalance, stalled - instance->step.stalled_then);
		instance->step.dynamic_imbalance += imbalance;
	}
	instance->step.imbalance += imbalance;
	instance->step.stalled_then = stalled;
	instance->step.is_dynamic = false;
	instance->step.in_mpi = 0;
	instance->step.work = instance->step.most_work = instance->step.arrived = 0;
}

/**
 * A preempted thread neither works nor waits. What that delayed the team by is taken out of the
 * instance, so that other programs on the node do not pass for a fault of this one.
 */
static void add_instance(struct state *openmp, struct instance *instance, uint64_t now)
{
	uint64_t time = now - instance->start;
	uint32_t members = instance->joined;
	uint64_t least_idle = excess(time, instance->most_work);
	uint64_t stalled = stall_clock(instance->process, now) - instance->stalled_then;
	uint64_t hindered =
		max_u64(instance->preempted_of_busiest, instance->most_preempted_at_work);
	uint64_t delay = min_u64(least_idle, max_u64(stalled, hindered));
	uint64_t imbalance = instance->most_work * members - instance->work;
	/* As in serial code, MPI counts neither for nor against OpenMP. */
	uint64_t for_mpi = min_u64(least_idle - delay, instance->most_in_mpi);
	uint64_t beside_work = min_u64(imbalance, instance->in_mpi);
	least_idle -= for_mpi;
	imbalance -= beside_work;
	uint64_t taken_over = instance->is_dynamic ? min_u64(imbalance, stalled * members) : 0;
	struct construct *construct =
		&openmp->constructs[region_of(openmp->run, instance->context)];
	struct parallel_region *sums = &construct->sums;
	construct->context = instance->context + 1;
	sums->instances++;
	sums->time += time;
	sums->threads = (uint32_t)max_u64(sums->threads, members);
	sums->barrier_wait += instance->barrier_wait;
	sums->lock_wait += instance->lock_wait;
	sums->times.useful += instance->work;
	sums->times.imbalance += imbalance - taken_over;
	sums->times.least_idle += (least_idle - delay) * members;
	openmp->results.preempted += delay * members + taken_over;
	openmp->stalled += min_u64(delay, stalled) + taken_over / members;
	instance_end_step(instance, now);
	construct->steps += max_u64(instance->step.count, 1);
	construct->step_imbalance += instance->step.imbalance;
	construct->dynamic_imbalance += instance->step.dynamic_imbalance;
	construct->mean_work += instance->work / members;
	construct->mean_idle += excess(time - delay - for_mpi,
				       (instance->work + taken_over + beside_work) / members);
	construct->serial_before += instance->serial_before;
	if (openmp->folded)
		folded_note_instance(
			openmp, instance,
			(struct openmp_times){ .useful = instance->work,
					       .imbalance = imbalance - taken_over,
					       .least_idle = (least_idle - delay) * members });
}

void instance_end(struct state *openmp, struct instance *instance, uint64_t now)
{
	struct openmp_process *process = instance->process;
	uint64_t time = now - instance->start;
	/* Tasks outside any parallel region have a team too. */
	if (instance->context == NONE && !instance->is_nested)
		process->serial_time += time;
	if (instance->context != NONE && time) {
		add_instance(openmp, instance, now);
		/* The thread that forks a nested team is counted in the outer one. */
		process->inside +=
			time * (instance->is_nested ? instance->joined - 1 : instance->joined);
	}
	if (!--process->instances)
		process->serial_since = now;
	if (openmp->newest[instance->team] == instance)
		openmp->newest[instance->team] = NULL;
	free(instance);
}
