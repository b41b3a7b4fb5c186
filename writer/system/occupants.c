#include "writer/system/occupants.h"

#include "common/table.h"

static void find_running(int pid, struct table *by_cpu)
{
	id_list tids = { 0 };
	process_list_threads(pid, &tids);
	array_for_each (tid, &tids) {
		struct task_status status;
		if (task_status_read(pid, *tid, &status) && status.state == 'R')
			table_put(by_cpu, (uint64_t)status.cpu, 0,
				  (uint64_t)pid << 32 | (uint32_t)*tid);
	}
	array_free(&tids);
}

void describe_occupants(struct observations *queue, uint64_t time, const id_list *cpus)
{
	if (!cpus->count)
		return;
	id_list pids = { 0 };
	struct table by_cpu = { 0 };
	list_processes(&pids);
	array_for_each (pid, &pids) {
		if (*pid != getpid())
			find_running(*pid, &by_cpu);
	}
	array_for_each (cpu, cpus) {
		uint64_t ids = table_get(&by_cpu, (uint64_t)*cpu, 0);
		struct observation stay = { time, .kind = OBSERVED_CPU_SWITCH, .cpu = *cpu,
					    .source = CPU_WIDE_SOURCE };
		stay.pid = stay.parent.pid = (int32_t)(ids >> 32);
		stay.tid = stay.parent.tid = (int32_t)ids;
		observations_add(queue, &stay, 0);
	}
	table_free(&by_cpu);
	array_free(&pids);
}
