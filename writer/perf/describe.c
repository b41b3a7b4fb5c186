#include "writer/perf/describe.h"

#include <limits.h>
#include <sys/sysmacros.h>

#include "common/procfs.h"

void describe_task(struct observations *queue, uint64_t time, int pid, int tid, bool after_exec)
{
	struct task_status status;
	if (!task_status_read(pid, tid, &status) || status.exiting)
		return;
	struct observation found = { time, 0, OBSERVED_FOUND, pid, tid, .cpu = NO_CPU };
	found.parent.pid = found.parent.tid = status.parent_pid;
	found.parent.blocked = status.state != 'R';
	observations_add_text(queue, &found, status.name, sizeof(status.name));
	found.kind = OBSERVED_EXEC;
	if (after_exec)
		observations_add_text(queue, &found, status.name, sizeof(status.name));
}

void describe_name(struct observations *queue, uint64_t time, int pid, int tid)
{
	struct task_status status;
	struct observation named = { time, 0, OBSERVED_NAME, pid, tid, .cpu = NO_CPU };
	if (task_status_read(pid, tid, &status) && !status.exiting)
		observations_add_text(queue, &named, status.name, sizeof(status.name));
}

/** "start-end r-xp offset major:minor inode   path" */
static void describe_mapping(struct observations *queue, struct observation *seen, char *line)
{
	seen->mapping.start = strtoull(line, &line, 16);
	seen->mapping.size = strtoull(line + (*line == '-'), &line, 16) - seen->mapping.start;
	if (strnlen(line, 5) < 5 || line[3] != 'x')
		return;
	seen->mapping.file_offset = strtoull(line + 5, &line, 16);
	unsigned major = (unsigned)strtoul(line, &line, 16);
	seen->mapping.device = makedev(major, (unsigned)strtoul(line + (*line == ':'), &line, 16));
	seen->mapping.inode = strtoull(line, &line, 10);
	line += strspn(line, " ");
	observations_add_text(queue, seen, *line ? line : "//anon", PATH_MAX);
}

bool describe_mappings(struct observations *queue, uint64_t time, int pid, int tid)
{
	struct observation seen = { time, 0, OBSERVED_MAPPING, pid, tid, .cpu = NO_CPU };
	AUTO_FREE char *text = read_text("/proc/%d/task/%d/maps", pid, tid);
	size_t before = queue->list.count;
	for (char *rest = text; rest;)
		describe_mapping(queue, &seen, strsep(&rest, "\n"));
	return queue->list.count > before;
}
