/* The processor manuals' names, through libpfm4. */
#include "collectors/events/lookup.h"

#if HAVE_LIBPFM
#include <perfmon/pfmlib_perf_event.h>

#include "base/lazy_library.h"
#include "base/log.h"
#include "base/nearest.h"

LAZY_LIBRARY(pfm, "libpfm.so.4", pfm_initialize, pfm_strerror, pfm_get_os_event_encoding,
	     pfm_get_pmu_info, pfm_get_event_next, pfm_get_event_info, pfm_get_event_attr_info);

static bool load(void)
{
	bool first = !pfm_library.tried;
	if (lazy_library_load(&pfm_library))
		return pfm.pfm_initialize() == PFM_SUCCESS;
	if (first)
		log_warning("libpfm4's event names are unavailable: %s", pfm_library.failure);
	return false;
}

static void refuse(struct lookup *lookup, const char *name, int error)
{
	AUTO_STRINGS string_list names = { 0 };
	libpfm_names(!strstr(name, "::"), &names);
	const char *nearest = nearest_in_list(name, &names);
	if (nearest && strcasecmp(nearest, name))
		lookup_fail(lookup, "libpfm4 says '%s'; did you mean '%s'?",
			    pfm.pfm_strerror(error), nearest);
	else
		lookup_fail(lookup, "libpfm4 says '%s'; lo2s-run --list-events shows the names",
			    pfm.pfm_strerror(error));
}

bool libpfm_find(struct lookup *lookup, const char *name)
{
	/* libpfm4 would ignore all after a comma. */
	if (!*name || strchr(name, ',') || !load())
		return false;
	struct perf_event_attr attr = { .size = sizeof(attr) };
	pfm_perf_encode_arg_t request = { .attr = &attr, .size = sizeof(request) };
	int error = pfm.pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT,
						  &request);
	if (error == PFM_ERR_NOTFOUND)
		return false;
	if (error) {
		refuse(lookup, name, error);
		return true;
	}
	struct event *event = lookup->event;
	/* The name has levels in libpfm4's own spelling, such as :u=1. */
	if (attr.exclude_user != attr.exclude_kernel) {
		event->has_levels = true;
		event->user |= !attr.exclude_user;
		event->kernel |= !attr.exclude_kernel;
	}
	struct event_encoding encoding = { .type = attr.type,
					   .config = attr.config,
					   .config1 = attr.config1,
					   .config2 = attr.config2 };
	if (attr.type == PERF_TYPE_HARDWARE || attr.type == PERF_TYPE_HW_CACHE)
		sysfs_add_for_cores(lookup, encoding);
	else
		sysfs_add_by_type(lookup, encoding);
	return true;
}

static void add_with_masks(const char *prefix, int index, string_list *names)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	if (pfm.pfm_get_event_info(index, PFM_OS_PERF_EVENT, &event))
		return;
	array_append(names, xasprintf("%s%s", prefix, event.name));
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };
		if (!pfm.pfm_get_event_attr_info(index, i, PFM_OS_PERF_EVENT, &mask) &&
		    mask.type == PFM_ATTR_UMASK)
			array_append(names, xasprintf("%s%s:%s", prefix, event.name, mask.name));
	}
}

void libpfm_names(bool bare, string_list *names)
{
	if (!load())
		return;
	/* The installed library may know more PMUs than its header did. */
	for (unsigned id = 0; id < 4 * PFM_PMU_MAX; id++) {
		pfm_pmu_info_t pmu = { .size = sizeof(pmu) };
		if (pfm.pfm_get_pmu_info((pfm_pmu_t)id, &pmu) || !pmu.is_present ||
		    pmu.type == PFM_PMU_TYPE_OS_GENERIC)
			continue;
		AUTO_FREE char *prefix = bare ? xstrdup("") : xasprintf("%s::", pmu.name);
		for (int index = pmu.first_event; index >= 0; index = pfm.pfm_get_event_next(index))
			add_with_masks(prefix, index, names);
	}
}
#else
bool libpfm_find(struct lookup *lookup, const char *name)
{
	if (!strstr(name, "::"))
		return false;
	return lookup_fail(lookup, "install libpfm4-dev, then build lo2s again");
}

void libpfm_names(bool bare, string_list *names)
{
	(void)bare;
	(void)names;
}
#endif
