/*
 * A metric plugin that gives the node's load average over 1, 5 or 15 minutes.
 *
 *     cc -shared -fPIC -Iinclude examples/load_plugin.c -o libload_plugin.so
 *     LD_LIBRARY_PATH=. LO2S_METRIC_LOAD_PLUGIN=load1,load5 \
 *         lo2s-run --metric-plugins load_plugin ./app
 */
#include <lo2s_plugin.h>
#include <stdlib.h>
#include <string.h>

static const char *const names[] = { "load1", "load5", "load15" };

static int32_t initialize(void)
{
	double load;
	return getloadavg(&load, 1) == 1 ? 0 : -1;
}

static void finalize(void)
{
}

static int32_t find_average(char *name)
{
	for (int32_t id = 0; id < 3; id++)
		if (!strcmp(name, names[id]))
			return id;
	return -1;
}

static SCOREP_Metric_Plugin_MetricProperties *describe(char *event)
{
	/* The second stays zero, and so ends the array. */
	SCOREP_Metric_Plugin_MetricProperties *metrics = calloc(2, sizeof(*metrics));
	if (metrics && find_average(event) >= 0) {
		metrics->name = strdup(event);
		metrics->unit = "tasks";
		metrics->mode = SCOREP_METRIC_MODE_ABSOLUTE_POINT;
		metrics->value_type = SCOREP_METRIC_VALUE_DOUBLE;
		metrics->base = SCOREP_METRIC_BASE_DECIMAL;
	}
	return metrics;
}

static bool read_average(int32_t id, uint64_t *value)
{
	double loads[3];
	if (getloadavg(loads, 3) <= id)
		return false;
	memcpy(value, &loads[id], sizeof(*value));
	return true;
}

SCOREP_METRIC_PLUGIN_ENTRY(load_plugin)
{
	return (SCOREP_Metric_Plugin_Info){
		.plugin_version = SCOREP_METRIC_PLUGIN_VERSION,
		.run_per = SCOREP_METRIC_PER_HOST,
		.sync = SCOREP_METRIC_SYNC,
		.initialize = initialize,
		.finalize = finalize,
		.get_event_info = describe,
		.add_counter = find_average,
		.get_optional_value = read_average,
	};
}
