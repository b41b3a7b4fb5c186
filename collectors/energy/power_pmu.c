/* Energy from perf's power PMUs. The kernel widens these counters to 64 bits. */
#include <errno.h>
#include <sys/syscall.h>

#include "collectors/energy/source.h"
#include "collectors/events/event.h"

static const struct {
	const char *pmu, *event;
} events[DOMAIN_COUNT] = {
	[DOMAIN_PACKAGE] = { "power", "energy-pkg" },
	[DOMAIN_CORES] = { "power", "energy-cores" },
	[DOMAIN_DRAM] = { "power", "energy-ram" },
	[DOMAIN_GPU] = { "power", "energy-gpu" },
	[DOMAIN_PLATFORM] = { "power", "energy-psys" },
	[DOMAIN_ONE_CORE] = { "power_core", "energy-core" },
};

static char *open_on(energy_counters *counters, enum energy_domain domain,
		     const struct event *event, int cpu)
{
	int number = domain == DOMAIN_ONE_CORE	 ? cpu
		     : domain == DOMAIN_PLATFORM ? 0
						 : cpu_package(cpu);
	if (repeats_counter(counters, domain, number))
		return NULL;
	struct perf_event_attr attr = { .size = PERF_ATTR_SIZE_VER5 };
	event_apply(event, 0, &attr);
	int fd = (int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	if (fd < 0 && (errno == EACCES || errno == EPERM))
		return xstrdup("perf's power events are not permitted, which an administrator can "
			       "change with: sysctl kernel.perf_event_paranoid=0");
	if (fd < 0)
		return xasprintf("perf cannot open %s: %m", event->name);
	array_append(counters, (struct energy_counter){ domain, number, event->scale, .fd = fd });
	return NULL;
}

static char *open_domain(energy_counters *counters, enum energy_domain domain)
{
	const char *pmu = events[domain].pmu, *name = events[domain].event;
	/* Resolving a name that is missing would load the libraries that know other names. */
	AUTO_FREE char *terms = read_text(EVENT_SOURCES "/%s/events/%s", pmu, name);
	if (!terms)
		return NULL;
	AUTO_FREE char *whole_name = xasprintf("%s/%s/", pmu, name);
	struct event event;
	char *obstacle = event_resolve_in(EVENT_SOURCES, whole_name, &event);
	if (obstacle)
		return obstacle;
	array_for_each (cpu, &event.encodings.items[0].cpus) {
		obstacle = open_on(counters, domain, &event, *cpu);
		if (obstacle || domain == DOMAIN_PLATFORM)
			break;
	}
	event_deinit(&event);
	return obstacle;
}

static char *find_events(energy_counters *counters)
{
	char *obstacle = NULL;
	for (enum energy_domain domain = 0; !obstacle && domain < DOMAIN_COUNT; domain++)
		obstacle = open_domain(counters, domain);
	return obstacle;
}

static bool read_event(const struct energy_counter *counter, uint64_t *ret)
{
	return is_whole_count(read(counter->fd, ret, sizeof(*ret)));
}

const struct energy_source power_pmu_source = { "perf's power events", find_events, read_event };
