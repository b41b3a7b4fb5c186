#include "collectors/perf/synthesize.h"

#include <limits.h>

#include "base/mapping.h"
#include "base/procfs.h"
#include "collectors/queue.h"

void synthesize_task(struct observations *queue, uint64_t time, int pid, int tid, bool after_exec)
{
	struct task_status status;
	if (!task_status_read(pid, tid, &status) || status.exiting)
		return;
	struct observation found = task_observation(OBSERVED_FOUND, time, pid, tid);
	found.parent.pid = found.parent.tid = status.parent_pid;
	found.parent.blocked = status.state != 'R';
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
