#include "writer/perf/event_names.h"

#include "common/log.h"
#include "common/memory.h"
#include "writer/options/options.h"

#define HARDWARE(name, config)                                                                     \
	{                                                                                          \
		name, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config                                   \
	}
#define SOFTWARE(name, config)                                                                     \
	{                                                                                          \
		name, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config                                   \
	}

static const struct {
	const char *name;
	uint32_t type;
	uint64_t config;
} generic_events[] = {
	HARDWARE("cycles", CPU_CYCLES),
	HARDWARE("cpu-cycles", CPU_CYCLES),
	HARDWARE("instructions", INSTRUCTIONS),
	HARDWARE("cache-references", CACHE_REFERENCES),
	HARDWARE("cache-misses", CACHE_MISSES),
	HARDWARE("branches", BRANCH_INSTRUCTIONS),
	HARDWARE("branch-instructions", BRANCH_INSTRUCTIONS),
	HARDWARE("branch-misses", BRANCH_MISSES),
	HARDWARE("bus-cycles", BUS_CYCLES),
	HARDWARE("stalled-cycles-frontend", STALLED_CYCLES_FRONTEND),
	HARDWARE("stalled-cycles-backend", STALLED_CYCLES_BACKEND),
	HARDWARE("ref-cycles", REF_CPU_CYCLES),
	SOFTWARE("cpu-clock", CPU_CLOCK),
	SOFTWARE("task-clock", TASK_CLOCK),
	SOFTWARE("page-faults", PAGE_FAULTS),
	SOFTWARE("faults", PAGE_FAULTS),
	SOFTWARE("minor-faults", PAGE_FAULTS_MIN),
	SOFTWARE("major-faults", PAGE_FAULTS_MAJ),
	SOFTWARE("context-switches", CONTEXT_SWITCHES),
	SOFTWARE("cs", CONTEXT_SWITCHES),
	SOFTWARE("cpu-migrations", CPU_MIGRATIONS),
	SOFTWARE("migrations", CPU_MIGRATIONS),
	SOFTWARE("alignment-faults", ALIGNMENT_FAULTS),
	SOFTWARE("emulation-faults", EMULATION_FAULTS),
};

static void take_modifiers(char *name, struct perf_event_attr *attr)
{
	char *colon = strrchr(name, ':');
	if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "uk")])
		return;
	attr->exclude_user = !strchr(colon, 'u');
	attr->exclude_kernel = !strchr(colon, 'k');
	*colon = '\0';
}

bool event_resolve(const char *name, struct perf_event_attr *attr)
{
	AUTO_FREE char *base = xstrdup(name);
	take_modifiers(base, attr);
	const char *names[COUNT_OF(generic_events)];
	for (size_t i = 0; i < COUNT_OF(generic_events); i++) {
		names[i] = generic_events[i].name;
		if (strcasecmp(base, names[i]) == 0) {
			attr->type = generic_events[i].type;
			attr->config = generic_events[i].config;
			return true;
		}
	}
	const char *nearest = nearest_name(base, names, COUNT_OF(names));
	if (nearest)
		log_error("unknown event '%s'; did you mean '%s'?", name, nearest);
	else
		log_error("unknown event '%s'; use one of perf's generic names, such as 'cycles' "
			  "or 'cpu-clock'",
			  name);
	return false;
}
