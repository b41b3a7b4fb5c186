// build: -shared -fPIC -D_GNU_SOURCE
/* A metric plugin with known values. KIND, PER and FAULT in the environment choose how it acts. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../../include/lo2s_plugin.h"

static uint64_t (*read_clock)(void);
static uint64_t start, polls[8];
static int32_t counters;

static int number(const char *variable, int fallback)
{
	const char *text = getenv(variable);
	return text ? (int)strtol(text, NULL, 10) : fallback;
}

static bool is_set_to(const char *variable, const char *value)
{
	const char *text = getenv(variable);
	return text && !strcmp(text, value);
}

/** FAULT is "crash", "hang" or "exit", and PLACE the function. */
static void pass(const char *function)
{
	if (!is_set_to("PLACE", function))
		return;
	printf("fault in process %d\n", getpid());
	fflush(stdout);
	if (is_set_to("FAULT", "crash"))
		raise(SIGSEGV);
	if (is_set_to("FAULT", "exit"))
		exit(7);
	for (;;)
		pause();
}

static int32_t initialize(void)
{
	pass(__func__);
	start = read_clock();
	const char *setting = getenv("SCOREP_METRIC_KNOWN_SETTING");
	printf("initialize %s\n", setting ? setting : "plainly");
	return number("STATUS", 0);
}

static void finalize(void)
{
	pass(__func__);
	puts("finalize");
}

static void synchronize(bool is_responsible, SCOREP_MetricSynchronizationMode mode)
{
	printf("synchronize %d %d\n", is_responsible, mode);
}

static SCOREP_Metric_Plugin_MetricProperties *get_event_info(char *event)
{
	SCOREP_Metric_Plugin_MetricProperties *metrics = calloc(2, sizeof(*metrics));
	if (strcmp(event, "unknown"))
		*metrics = (SCOREP_Metric_Plugin_MetricProperties){
			.name = strdup(event),
			.unit = "W",
			.mode = SCOREP_METRIC_MODE_ABSOLUTE_LAST,
			.value_type = SCOREP_METRIC_VALUE_INT64,
			.base = SCOREP_METRIC_BASE_DECIMAL,
			.exponent = -3,
		};
	return metrics;
}

static int32_t add_counter(char *name)
{
	return strcmp(name, "refused") ? 10 + counters++ : -1;
}

/** -1, -2, ... for the first metric; -101, -102, ... for the second. */
static uint64_t get_current_value(int32_t id)
{
	if (polls[id - 10] == 2)
		pass(__func__);
	return -(++polls[id - 10] + 100 * (uint64_t)(id - 10));
}

static bool get_optional_value(int32_t id, uint64_t *value)
{
	*value = get_current_value(id);
	return *value % 2;
}

static void set_clock_function(uint64_t (*clock)(void))
{
	read_clock = clock;
}

/** COUNT values in reverse order, and one from before the run and one from after it. */
static uint64_t get_all_values(int32_t id, SCOREP_MetricTimeValuePair **list)
{
	if (id == 11)
		pass(__func__);
	uint64_t count = (uint64_t)number("COUNT", 3), now = read_clock();
	*list = calloc(count + 2, sizeof(**list));
	for (uint64_t i = 0; i < count; i++)
		(*list)[count - 1 - i] = (SCOREP_MetricTimeValuePair){
			is_set_to("FAULT", "clock") ? i : start + (now - start) / count * (i + 1),
			-(++polls[id - 10] + 100 * (uint64_t)(id - 10))
		};
	(*list)[count + 1].timestamp = UINT64_MAX;
	start = number("KIND", -1) == SCOREP_METRIC_ASYNC_EVENT && id == 9 + counters ? read_clock()
										      : start;
	return count + 2;
}

SCOREP_METRIC_PLUGIN_ENTRY(known)
{
	return (SCOREP_Metric_Plugin_Info){
		(uint32_t)number("VERSION", 1),
		number("PER", SCOREP_METRIC_PER_HOST),
		number("KIND", SCOREP_METRIC_ASYNC),
		(uint64_t)number("DELTA", 0),
		initialize,
		finalize,
		get_event_info,
		add_counter,
		get_current_value,
		get_optional_value,
		set_clock_function,
		is_set_to("FAULT", "incomplete") ? NULL : get_all_values,
		synchronize,
	};
}
