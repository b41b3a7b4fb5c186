#include "writer/main/cpu_times.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/procfs.h"
#include "writer/main/run_info.h"

uint64_t cpu_time_of_process(int pid)
{
	clockid_t clock;
	struct timespec own;
	struct task_status status;
	if (clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &own) ||
	    !task_status_read(pid, WHOLE_PROCESS, &status))
		return 0;
	return timespec_to_ns(own) + status.children_time;
}

static uint64_t time_of_node(void)
{
	/* The fields of a CPU's line, as in proc(5). */
	enum {
		IDLE = 4,
		IO_WAIT,
		STEAL = 8,
	};
	id_list allowed = { 0 };
	list_allowed_cpus(0, &allowed);
	AUTO_FREE char *text = read_text("/proc/stat");
	uint64_t ticks = 0;
	size_t next = 0;
	for (char *at = text; at && (at = strstr(at, "\ncpu"));) {
		long cpu = strtol(at + strlen("\ncpu"), &at, 10);
		while (next < allowed.count && allowed.items[next] < cpu)
			next++;
		if (next == allowed.count || allowed.items[next] != cpu)
			continue;
		for (int field = 1; field <= STEAL; field++) {
			uint64_t value = strtoull(at, &at, 10);
			if (field != IDLE && field != IO_WAIT)
				ticks += value;
		}
	}
	array_free(&allowed);
	return ticks * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
}

struct cpu_times cpu_times_read(void)
{
	return (struct cpu_times){ .writer = clock_read(CLOCK_PROCESS_CPUTIME_ID),
				   .node = time_of_node() };
}

static void define_increase(struct spool_writer *spool, const char *name, uint64_t first,
			    uint64_t last)
{
	AUTO_FREE char *value = xasprintf("%" PRIu64, last - first);
	if (last && last >= first)
		define_property(spool, name, value);
}

void cpu_times_define(struct spool_writer *spool, const struct cpu_times *first,
		      const struct cpu_times *last)
{
	define_increase(spool, "CPU_TIME", first->program, last->program);
	define_increase(spool, "WRITER_CPU_TIME", first->writer, last->writer);
	define_increase(spool, "NODE_CPU_TIME", first->node, last->node);
}
