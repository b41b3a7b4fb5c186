#include "writer/session/machine.h"

#include <sys/utsname.h>
#if HAVE_HWLOC
#include <hwloc.h>
#endif

#include "common/procfs.h"

void define_property(struct spool_writer *spool, const char *name, const char *value)
{
	AUTO_FREE char *text = xasprintf("%s=%s", name, value);
	spool_define(spool, SPOOL_PROPERTY, NULL, text, strlen(text));
}

void define_clock_pair(struct spool_writer *spool, const struct trace_clock *clock)
{
	/* The narrowest of a few tries, as any one may be interrupted. */
	uint64_t pair[2] = { 0 }, narrowest = UINT64_MAX;
	for (int attempt = 0; attempt < 3; attempt++) {
		uint64_t before = trace_time(clock), wall = clock_read(CLOCK_REALTIME);
		uint64_t width = trace_time(clock) - before;
		if (width < narrowest) {
			narrowest = width;
			pair[0] = before + width / 2;
			pair[1] = wall;
		}
	}
	spool_define(spool, SPOOL_CLOCK_PAIR, pair, NULL, 0);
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
	spool_define(spool, SPOOL_COMMAND, NULL, line.items, line.count - (line.count > 0));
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
}

void topology_prepare(void)
{
	/* hwloc's plugins and its CPUID probing take far longer than a short program runs. */
	setenv("HWLOC_PLUGINS_PATH", "", 1);
	setenv("HWLOC_COMPONENTS", "-x86", 0);
}

#if HAVE_HWLOC
static uint64_t number_of_ancestor(hwloc_topology_t topology, hwloc_obj_t cpu,
				   hwloc_obj_type_t type, uint64_t fallback)
{
	const struct hwloc_obj *ancestor = hwloc_get_ancestor_obj_by_type(topology, type, cpu);
	if (!ancestor)
		return fallback;
	return ancestor->os_index == HWLOC_UNKNOWN_INDEX ? ancestor->logical_index
							 : ancestor->os_index;
}

static bool define_with_hwloc(struct spool_writer *spool)
{
	hwloc_topology_t topology;
	if (hwloc_topology_init(&topology) != 0)
		return false;
	hwloc_topology_set_all_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
	hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PACKAGE, HWLOC_TYPE_FILTER_KEEP_ALL);
	hwloc_topology_set_type_filter(topology, HWLOC_OBJ_CORE, HWLOC_TYPE_FILTER_KEEP_ALL);
	hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
	bool loaded = hwloc_topology_load(topology) == 0;
	for (hwloc_obj_t cpu = NULL;
	     loaded && (cpu = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, cpu));)
		spool_define(
			spool, SPOOL_CPU,
			FIELDS(cpu->os_index,
			       number_of_ancestor(topology, cpu, HWLOC_OBJ_CORE, cpu->os_index),
			       number_of_ancestor(topology, cpu, HWLOC_OBJ_PACKAGE, 0)),
			NULL, 0);
	hwloc_topology_destroy(topology);
	return loaded;
}
#endif

void define_topology(struct spool_writer *spool)
{
#if HAVE_HWLOC
	if (define_with_hwloc(spool))
		return;
#endif
	id_list cpus = { 0 };
	list_online_cpus(&cpus);
	array_for_each (cpu, &cpus)
		spool_define(spool, SPOOL_CPU, FIELDS((uint64_t)*cpu, (uint64_t)*cpu, 0), NULL, 0);
	array_free(&cpus);
}
