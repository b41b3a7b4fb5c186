/* Finds how many CPUs a process may use, which tells too many threads from a busy node. */
#include "writer/drain/core/hooks.h"

/* By then an OpenMP runtime has bound its threads. */
#define FIRST_READING (2 * NS_PER_MS)

struct affinity_process {
	size_t allowed_cpus; /**< The most that were seen for one of its threads. */
};

struct affinity_thread {
	uint64_t preempted_time, preempted_time_at_reading;
};

/** Reads the thread's affinity whenever its preempted time has doubled. */
static void observe_switch_in(struct drain_state *state, const struct observation *seen)
{
	const struct thread *thread = thread_find(state, seen->tid);
	if (!thread || thread->cpu_state != CPU_PREEMPTED || seen->time <= thread->off_since)
		return;
	struct affinity_thread *own = thread->affinity;
	const struct process *process = thread->process;
	own->preempted_time += seen->time - thread->off_since;
	if (own->preempted_time < 2 * own->preempted_time_at_reading + FIRST_READING ||
	    !process->id)
		return;
	own->preempted_time_at_reading = own->preempted_time;
	id_list allowed = list_allowed_cpus(thread->tid);
	if (allowed.count > process->affinity->allowed_cpus) {
		process->affinity->allowed_cpus = allowed.count;
		spool_define(state->defs.spool, SPOOL_ALLOWED_CPUS,
			     FIELDS(process->id, allowed.count), NULL, 0);
	}
	array_free(&allowed);
}

const struct drain_module affinity_drain_module = {
	.process_size = sizeof(struct affinity_process),
	.thread_size = sizeof(struct affinity_thread),
	.observations[OBSERVED_SWITCH_IN] = observe_switch_in,
};
