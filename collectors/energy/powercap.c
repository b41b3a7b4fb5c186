/* Energy from the kernel's powercap zones. */
#include <errno.h>
#include <glob.h>

#include "base/strings.h"
#include "collectors/energy/interface.h"

/* AMD's zones have this name too. Those of intel-rapl-mmio repeat the packages. */
#define ZONES "/sys/class/powercap/intel-rapl:"
#define PACKAGE_PREFIX "package-"

static const char *const names[DOMAIN_COUNT] = {
	[DOMAIN_PACKAGE] = PACKAGE_PREFIX, [DOMAIN_CORES] = "core",    [DOMAIN_DRAM] = "dram",
	[DOMAIN_GPU] = "uncore",	   [DOMAIN_PLATFORM] = "psys",
};

static enum energy_domain domain_of(const char *zone)
{
	AUTO_FREE char *name = read_text("%s/name", zone);
	for (enum energy_domain domain = 0; name && domain < DOMAIN_COUNT; domain++)
		if (names[domain] && starts_with(name, names[domain]))
			return domain;
	return DOMAIN_COUNT;
}

/** Zones are numbered as they were found; only the outermost one's name has the package. */
static int package_of(const char *zone)
{
	AUTO_FREE char *name = read_text(ZONES "%ld/name", strtol(zone + strlen(ZONES), NULL, 10));
	if (!name || !starts_with(name, PACKAGE_PREFIX))
		return 0;
	return (int)strtol(name + strlen(PACKAGE_PREFIX), NULL, 10);
}

static bool read_zone(const struct energy_counter *counter, uint64_t *ret)
{
	AUTO_FREE char *text = read_text("%s", counter->path);
	if (!text)
		return false;
	char *end;
	*ret = strtoull(text, &end, 10);
	errno = EIO;
	return end != text;
}

static char *add_zone(energy_counters *counters, const char *zone, enum energy_domain domain)
{
	int package = package_of(zone);
	if (repeats_counter(counters, domain, package))
		return NULL;
	AUTO_FREE char *range = xasprintf("%s/max_energy_range_uj", zone);
	struct energy_counter counter = { .domain = domain,
					  .number = package,
					  .joules = 1e-6,
					  .range = (uint64_t)read_number(range, 0),
					  .path = xasprintf("%s/energy_uj", zone),
					  .fd = -1 };
	if (read_zone(&counter, &counter.last)) {
		array_append(counters, counter);
		return NULL;
	}
	bool is_denied = errno == EACCES || errno == EPERM;
	free(counter.path);
	return is_denied ? xstrdup("powercap's counters are not readable, which an administrator "
				   "can change with: chmod a+r " ZONES "*/energy_uj")
			 : NULL;
}

static char *find_zones(energy_counters *counters)
{
	glob_t zones = { 0 };
	char *reason = NULL;
	bool is_amd = !glob(ZONES "*", 0, NULL, &zones) && identify_processor().is_amd;
	for (size_t i = 0; !reason && i < zones.gl_pathc; i++) {
		enum energy_domain domain = domain_of(zones.gl_pathv[i]);
		/* There the zone "core" is one core that the kernel has picked, not all of them. */
		if (domain != DOMAIN_COUNT && !(is_amd && domain == DOMAIN_CORES))
			reason = add_zone(counters, zones.gl_pathv[i], domain);
	}
	globfree(&zones);
	return reason;
}

const struct energy_interface powercap_interface = { "powercap", find_zones, read_zone };
