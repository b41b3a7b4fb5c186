#include "collectors/energy/interface.h"

#include <errno.h>

/** @return What follows the colon, if the line has this key. */
static const char *value_of(const char *line, const char *key)
{
	if (strncmp(line, key, strlen(key)) != 0)
		return NULL;
	line += strlen(key);
	line += strspn(line, " \t");
	return *line == ':' ? line + 1 : NULL;
}

struct processor identify_processor(void)
{
	struct processor processor = { 0 };
	AUTO_FCLOSE FILE *file = fopen("/proc/cpuinfo", "re");
	char line[256];
	while (file && fgets(line, sizeof(line), file)) {
		const char *vendor = value_of(line, "vendor_id");
		const char *family = value_of(line, "cpu family");
		const char *model = value_of(line, "model");
		if (vendor) {
			processor.is_intel = strstr(vendor, "GenuineIntel");
			processor.is_amd = strstr(vendor, "AMD") || strstr(vendor, "Hygon");
		} else if (family) {
			processor.family = strtol(family, NULL, 10);
		} else if (model) {
			processor.model = strtol(model, NULL, 10);
			break;
		}
	}
	return processor;
}

bool repeats_counter(const energy_counters *counters, enum energy_domain domain, int number)
{
	array_for_each (counter, counters) {
		if (counter->domain == domain && counter->number == number)
			return identify_processor().is_amd;
	}
	return false;
}

bool is_whole_count(ssize_t size)
{
	if (size >= 0 && size != sizeof(uint64_t))
		errno = EIO;
	return size == sizeof(uint64_t);
}
