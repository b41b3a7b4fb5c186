#include "writer/drain/affinity.h"

/* By then an OpenMP runtime has bound its threads. */
#define FIRST_READING (2 * NS_PER_MS)

void affinity_add_preemption(struct thread *thread, uint64_t duration)
{
	struct process *process = thread->process;
	thread->preempted_time += duration;
	if (thread->preempted_time < 2 * thread->affinity_read_at + FIRST_READING || !process->id)
		return;
	thread->affinity_read_at = thread->preempted_time;
	id_list allowed = { 0 };
	list_allowed_cpus(thread->tid, &allowed);
	if (allowed.count > process->allowed_cpus) {
		process->allowed_cpus = allowed.count;
		spool_define(thread->model->catalog.spool, SPOOL_ALLOWED_CPUS,
			     FIELDS(process->id, allowed.count), NULL, 0);
	}
	array_free(&allowed);
}
