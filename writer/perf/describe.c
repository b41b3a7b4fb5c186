#include "writer/perf/describe.h"

#include <limits.h>
#include <sys/sysmacros.h>

#include "common/procfs.h"

void describe_task(struct observations *queue, uint64_t time, int pid, int tid, bool after_exec)
{
	struct task_status status;
	if (!task_status_read(pid, tid, &status))
		return;
	struct observation found = { time,
				     0,
				     OBSERVED_FOUND,
				     pid,
				     tid,
				     NO_CPU,
				     .parent = { status.parent_pid, status.parent_pid,
						 status.state != 'R' } };
	observations_add_text(queue, &found, status.name, sizeof(status.name));
	found.kind = OBSERVED_EXEC;
	if (after_exec)
		observations_add_text(queue, &found, status.name, sizeof(status.name));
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

void describe_mappings(struct observations *queue, uint64_t time, int pid, int tid)
{
	struct observation seen = { time, 0, OBSERVED_MAPPING, pid, tid, .cpu = NO_CPU };
	AUTO_FREE char *text = read_text("/proc/%d/task/%d/maps", pid, tid);
	for (char *rest = text; rest;)
		describe_mapping(queue, &seen, strsep(&rest, "\n"));
}
