#include "writer/main/run_info.h"

#include <inttypes.h>
#include <sys/utsname.h>

#include "base/clock_map.h"
#include "base/procfs.h"
#include "options/options.h"

void define_property(struct spool_writer *spool, const char *name, const char *value)
{
	AUTO_FREE char *text = xasprintf("%s=%s", name, value);
	spool_define(spool, SPOOL_PROPERTY, NULL, text, strlen(text));
}

static uint64_t read_wall_clock(void)
{
	return clock_read(CLOCK_REALTIME);
}

void define_clock_pair(struct spool_writer *spool, const struct trace_clock *clock)
{
	struct clock_pair pair = clock_compare(clock, read_wall_clock);
	spool_define(spool, SPOOL_CLOCK_PAIR, FIELDS(pair.time, pair.other), NULL, 0);
}

static void define_command(struct spool_writer *spool, char *const *arguments, int pid)
{
	AUTO_ARRAY ARRAY(char) line = { 0 };
	for (char *const *argument = arguments; *argument; argument++) {
		for (const char *letter = *argument; *letter; letter++)
			array_append(&line, *letter);
		array_append(&line, ' ');
	}
	AUTO_FREE char *path = xasprintf("/proc/%d/cmdline", pid);
	AUTO_FCLOSE FILE *file = *arguments ? NULL : fopen(path, "re");
	for (int letter; file && (letter = getc(file)) != EOF;)
		array_append(&line, (char)(letter ? letter : ' '));
	spool_define(spool, SPOOL_COMMAND, NULL, line.items, line.count ? line.count - 1 : 0);
}

void define_run(struct spool_writer *spool, char *const *arguments, int pid)
{
	define_command(spool, arguments, pid);
	struct utsname system;
	uname(&system);
	define_property(spool, "UNAME::SYSNAME", system.sysname);
	define_property(spool, "UNAME::NODENAME", system.nodename);
	define_property(spool, "UNAME::RELEASE", system.release);
	define_property(spool, "UNAME::VERSION", system.version);
	define_property(spool, "UNAME::MACHINE", system.machine);
	char date[32];
	time_t now = time(NULL);
	strftime(date, sizeof(date), "%FT%T%z", localtime_r(&now, &(struct tm){ 0 }));
	define_property(spool, "STARTING_TIME", date);
	AUTO_FREE char *rank = xasprintf("%d", own_rank());
	if (own_rank() != NO_RANK)
		define_property(spool, "RANK", rank);
}

/* Not through hwloc, which takes longer to load and to look around than a short program runs. */
void define_topology(struct spool_writer *spool)
{
	AUTO_ARRAY id_list cpus = list_online_cpus();
	array_for_each (cpu, &cpus)
		spool_define(spool, SPOOL_CPU,
			     FIELDS((uint64_t)*cpu, (uint64_t)cpu_topology(*cpu, "core_id", *cpu),
				    (uint64_t)cpu_package(*cpu)),
			     NULL, 0);
}

void define_note(struct spool_writer *spool, const char *sentence)
{
	spool_define(spool, SPOOL_NOTE, NULL, sentence, strlen(sentence));
}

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

static void read_times_of_node(struct cpu_times *times)
{
	/* The fields of a CPU's line, as in proc(5). */
	enum {
		IDLE = 4,
		IO_WAIT,
		STEAL = 8,
	};
	AUTO_ARRAY id_list allowed = list_allowed_cpus(0);
	AUTO_FREE char *text = read_text("/proc/stat");
	uint64_t tick = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
	for (char *at = text; at && (at = strstr(at, "\ncpu"));) {
		long cpu = strtol(at + strlen("\ncpu"), &at, 10);
		if (!id_list_has(&allowed, (int)cpu))
			continue;
		array_cover(&times->stolen, (size_t)cpu);
		for (int field = 1; field <= STEAL; field++) {
			uint64_t time = strtoull(at, &at, 10) * tick;
			if (field != IDLE && field != IO_WAIT)
				times->node += time;
			if (field == STEAL)
				times->stolen.items[cpu] = time;
		}
	}
}

struct cpu_times cpu_times_read(void)
{
	struct cpu_times times = { .writer = clock_read(CLOCK_PROCESS_CPUTIME_ID) };
	read_times_of_node(&times);
	return times;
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
	uint64_t most = 0;
	for (size_t cpu = 0; cpu < min_u64(first->stolen.count, last->stolen.count); cpu++)
		most = max_u64(most, excess(last->stolen.items[cpu], first->stolen.items[cpu]));
	define_increase(spool, "STOLEN_TIME", 0, most);
}
