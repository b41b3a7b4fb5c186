/* Energy from perf's power PMUs. The kernel widens these counters to 64 bits. */

#include "collectors/energy/interface.h"
#include "collectors/events/open.h"
#include "collectors/events/resolve.h"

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
	int number = counter_number(domain, cpu);
	if (repeats_counter(counters, domain, number))
		return NULL;
	struct perf_event_attr attr = { .size = PERF_ATTR_SIZE_VER5 };
	event_apply(event, 0, &attr);
	int fd = perf_open(&attr, -1, cpu);
	if (is_denial(-fd))
		return xstrdup("perf's power events are not permitted, which an administrator can "
			       "change with: sysctl kernel.perf_event_paranoid=0");
	if (fd < 0)
		return xasprintf("perf cannot open %s: %s", event->name, strerror(-fd));
	array_append(counters, (struct energy_counter){ .domain = domain,
							.number = number,
							.joules = event->scale,
							.fd = fd });
	return NULL;
}

static char *open_domain(energy_counters *counters, enum energy_domain domain)
{
	const char *pmu = events[domain].pmu, *name = events[domain].event;
	/* Resolving a name that is missing would load the libraries that know other names. */
	AUTO_FREE char *terms = read_text(PMU_FOLDER "/%s/events/%s", pmu, name);
	if (!terms)
		return NULL;
	AUTO_FREE char *whole_name = xasprintf("%s/%s/", pmu, name);
	struct event event;
	char *reason = event_resolve_in(PMU_FOLDER, whole_name, &event);
	if (reason)
		return reason;
	array_for_each (cpu, &event.encodings.items[0].cpus) {
		reason = open_on(counters, domain, &event, *cpu);
		if (reason || domain == DOMAIN_PLATFORM)
			break;
	}
	event_deinit(&event);
	return reason;
}

static char *find_events(energy_counters *counters)
{
	char *reason = NULL;
	for (enum energy_domain domain = 0; !reason && domain < DOMAIN_COUNT; domain++)
		reason = open_domain(counters, domain);
	return reason;
}

static bool read_event(const struct energy_counter *counter, uint64_t *ret)
{
	return is_whole_count(read(counter->fd, ret, sizeof(*ret)));
}

const struct energy_interface power_pmu_interface = { "perf's power events", find_events,
						      read_event };
