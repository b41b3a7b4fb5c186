#include "collectors/perf/synthesize.h"

#include <limits.h>

#include "base/hash_map.h"
#include "base/mapping.h"
#include "collectors/sink.h"

void synthesize_task(struct observations *queue, uint64_t time, int pid, int tid, bool after_exec)
{
	struct task_status status;
	if (!task_status_read(pid, tid, &status) || status.exiting)
		return;
	struct observation found = task_observation(OBSERVED_FOUND, time, pid, tid);
	found.parent.pid = found.parent.tid = status.parent_pid;
	found.parent.blocked = status.state != 'R';
	found.parent.cpu_time = task_cpu_time(pid, tid);
	observations_add_text(queue, &found, status.name, sizeof(status.name));
	found.kind = OBSERVED_EXEC;
	if (after_exec)
		observations_add_text(queue, &found, status.name, sizeof(status.name));
}

void synthesize_name(struct observations *queue, uint64_t time, int pid, int tid)
{
	struct task_status status;
	struct observation named = task_observation(OBSERVED_NAME, time, pid, tid);
	if (task_status_read(pid, tid, &status) && !status.exiting)
		observations_add_text(queue, &named, status.name, sizeof(status.name));
}

static void synthesize_mapping(struct observations *queue, struct observation *seen, char *line)
{
	struct mapping mapping;
	if (!parse_executable_mapping(line, &mapping))
		return;
	seen->mapping.start = mapping.start;
	seen->mapping.size = mapping.size;
	seen->mapping.file_offset = mapping.file_offset;
	seen->mapping.device = mapping.device;
	seen->mapping.inode = mapping.inode;
	observations_add_text(queue, seen, *mapping.path ? mapping.path : "//anon", PATH_MAX);
}

bool synthesize_mappings(struct observations *queue, uint64_t time, int pid, int tid)
{
	struct observation seen = task_observation(OBSERVED_MAPPING, time, pid, tid);
	AUTO_FREE char *text = read_text("/proc/%d/task/%d/maps", pid, tid);
	size_t before = queue->list.count;
	for (char *rest = text; rest;)
		synthesize_mapping(queue, &seen, strsep(&rest, "\n"));
	return queue->list.count > before;
}

static void find_running(int pid, struct hash_map *by_cpu)
{
	AUTO_ARRAY id_list tids = process_list_threads(pid);
	array_for_each (tid, &tids) {
		struct task_status status;
		if (task_status_read(pid, *tid, &status) && status.state == 'R')
			hash_map_put(by_cpu, (uint64_t)status.cpu, 0,
				     (uint64_t)pid << 32 | (uint32_t)*tid);
	}
}

void synthesize_running_tasks(struct observations *queue, uint64_t time, const id_list *cpus)
{
	if (!cpus->count)
		return;
	AUTO_ARRAY id_list pids = list_processes();
	struct hash_map by_cpu = { 0 };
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
}
