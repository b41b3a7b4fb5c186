#include "writer/main/run_info.h"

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
	ARRAY(char) line = { 0 };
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
	array_free(&line);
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
	id_list cpus = { 0 };
	list_online_cpus(&cpus);
	array_for_each (cpu, &cpus)
		spool_define(spool, SPOOL_CPU,
			     FIELDS((uint64_t)*cpu, (uint64_t)cpu_topology(*cpu, "core_id", *cpu),
				    (uint64_t)cpu_package(*cpu)),
			     NULL, 0);
	array_free(&cpus);
}

void define_note(struct spool_writer *spool, const char *sentence)
{
	spool_define(spool, SPOOL_NOTE, NULL, sentence, strlen(sentence));
}
