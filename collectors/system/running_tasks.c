#include "collectors/system/running_tasks.h"

#include "base/hash_map.h"

static void find_running(int pid, struct hash_map *by_cpu)
{
	id_list tids = { 0 };
	process_list_threads(pid, &tids);
	array_for_each (tid, &tids) {
		struct task_status status;
		if (task_status_read(pid, *tid, &status) && status.state == 'R')
			hash_map_put(by_cpu, (uint64_t)status.cpu, 0,
				     (uint64_t)pid << 32 | (uint32_t)*tid);
	}
	array_free(&tids);
}

void synthesize_running_tasks(struct observations *queue, uint64_t time, const id_list *cpus)
{
	if (!cpus->count)
		return;
	id_list pids = { 0 };
	struct hash_map by_cpu = { 0 };
	list_processes(&pids);
	array_for_each (pid, &pids) {
		if (*pid != getpid())
			find_running(*pid, &by_cpu);
	}
	array_for_each (cpu, cpus) {
		uint64_t ids = hash_map_get(&by_cpu, (uint64_t)*cpu, 0);
		struct observation stay = { .time = time,
					    .kind = OBSERVED_CPU_SWITCH,
					    .cpu = *cpu,
					    .event_set = CPU_WIDE_EVENT_SET };
		stay.pid = stay.parent.pid = (int32_t)(ids >> 32);
		stay.tid = stay.parent.tid = (int32_t)ids;
		observations_add(queue, &stay, 0);
	}
	hash_map_free(&by_cpu);
	array_free(&pids);
}
