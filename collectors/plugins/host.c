/* lo2s-plugin-host: runs one metric plugin where it can harm neither the program nor the trace. */
#include <dlfcn.h>
#include <poll.h>
#include <stdarg.h>
#include <sys/socket.h>

#include "base/log.h"
#include "base/memory.h"
#include "collectors/helper.h"
#include "collectors/plugins/protocol.h"
#include "protocol/metric.h"

#define MAX_EXPONENT 1023
#define MAX_POLL_INTERVAL_NS (86400 * NS_PER_S)

_Static_assert(sizeof(SCOREP_Metric_Plugin_Info) == 832, "the size in existing binaries");
_Static_assert(sizeof(SCOREP_Metric_Plugin_MetricProperties) == 48, "the same");
_Static_assert((int)SCOREP_METRIC_MODE_ABSOLUTE_POINT == METRIC_ABSOLUTE_POINT &&
		       (int)SCOREP_METRIC_MODE_RELATIVE_NEXT == METRIC_RELATIVE_NEXT,
	       "both list the modes in one order");

/** A plugin that was built for another host may return a longer reserved tail. */
union roomy_info {
	SCOREP_Metric_Plugin_Info info;
	char room[4 * KIB];
};

static struct host_setup setup;
static SCOREP_Metric_Plugin_Info plugin;
static ARRAY(int32_t) ids;

static uint64_t read_clock(void)
{
	return trace_time(&setup.clock);
}

static void send_message(const struct host_message *message, size_t body_size)
{
	while (send(HELPER_SOCKET, message, MESSAGE_HEAD_SIZE + body_size, MSG_NOSIGNAL) < 0)
		if (errno != EINTR)
			_exit(EXIT_FAILURE);
}

static void tell(enum host_message_kind kind, const char *text)
{
	struct host_message message = { .kind = kind };
	snprintf(message.text, sizeof(message.text), "%s", text);
	fflush(stdout);
	send_message(&message, strlen(message.text));
}

PRINTF_LIKE(1) __attribute__((noreturn)) static void refuse(const char *format, ...)
{
	char text[PLUGIN_TEXT_SIZE];
	va_list values;
	va_start(values, format);
	vsnprintf(text, sizeof(text), format, values);
	va_end(values);
	tell(HOST_REFUSES, text);
	_exit(EXIT_FAILURE);
}

/** Plugins read their own settings, under whichever prefix they know. */
static void copy_variables(const char *from, const char *to, bool overwrites)
{
	AUTO_STRINGS string_list copies = { 0 };
	for (char **assignment = environ; *assignment; assignment++)
		if (!strncmp(*assignment, from, strlen(from)))
			array_append(&copies, xasprintf("%s%s", to, *assignment + strlen(from)));
	array_for_each (copy, &copies) {
		char *value = *copy;
		const char *name = strsep(&value, "=");
		if (value && *value)
			setenv(name, value, overwrites);
	}
}

static void load(const char *name)
{
	AUTO_FREE char *file = xasprintf("lib%s.so", name);
	AUTO_FREE char *symbol = xasprintf("SCOREP_MetricPlugin_%s_get_info", name);
	tell(HOST_CALLS, "its constructors");
	void *library = dlopen(file, RTLD_NOW);
	if (!library)
		refuse("%s; put the folders of %s and its libraries into LD_LIBRARY_PATH",
		       dlerror(), file);
	union roomy_info (*entry)(void) = dlsym(library, symbol);
	if (!entry)
		refuse("%s lacks %s; is it a metric plugin, and under its own name?", file, symbol);
	tell(HOST_CALLS, "get_info");
	plugin = entry().info;
}

static void require(bool is_there, const char *function)
{
	if (!is_there)
		refuse("it lacks the function %s, which its kind needs; tell its author", function);
}

static void check_kind(void)
{
	if (plugin.plugin_version > SCOREP_METRIC_PLUGIN_VERSION)
		refuse("it has version %u of the interface; build it for version %d",
		       plugin.plugin_version, SCOREP_METRIC_PLUGIN_VERSION);
	if (plugin.run_per == SCOREP_METRIC_PER_THREAD ||
	    plugin.run_per == SCOREP_METRIC_PER_PROCESS)
		refuse("its kind is %s, which has to run inside the program; lo2s serves PER_HOST "
		       "and ONCE plugins",
		       plugin.run_per == SCOREP_METRIC_PER_THREAD ? "PER_THREAD" : "PER_PROCESS");
	if (plugin.run_per > SCOREP_METRIC_ONCE || plugin.sync > SCOREP_METRIC_ASYNC)
		refuse("its kind is unknown (run_per %u, sync %u); tell its author", plugin.run_per,
		       plugin.sync);
	require(plugin.initialize, "initialize");
	require(plugin.finalize, "finalize");
	require(plugin.get_event_info, "get_event_info");
	require(plugin.add_counter, "add_counter");
	if (plugin.sync == SCOREP_METRIC_STRICTLY_SYNC) {
		require(plugin.get_current_value, "get_current_value");
	} else if (plugin.sync == SCOREP_METRIC_SYNC) {
		require(plugin.get_optional_value, "get_optional_value");
	} else {
		require(plugin.get_all_values, "get_all_values");
		require(plugin.set_clock_function, "set_clock_function");
	}
}

static void announce(const SCOREP_Metric_Plugin_MetricProperties *metric)
{
	static const enum metric_type types[] = { METRIC_SIGNED, METRIC_UNSIGNED, METRIC_DOUBLE };
	if (metric->mode > SCOREP_METRIC_MODE_RELATIVE_NEXT ||
	    metric->value_type >= COUNT_OF(types) || metric->exponent < -MAX_EXPONENT ||
	    metric->exponent > MAX_EXPONENT)
		refuse("its metric '%.200s' has an invalid mode, type or exponent; tell its author",
		       metric->name);
	struct host_message message = { .kind = HOST_METRIC,
					.metric = { .mode = metric->mode,
						    .type = types[metric->value_type],
						    .exponent = (int32_t)metric->exponent,
						    .is_binary = metric->base ==
								 SCOREP_METRIC_BASE_BINARY } };
	snprintf(message.metric.name, PLUGIN_TEXT_SIZE, "%s", metric->name);
	snprintf(message.metric.unit, PLUGIN_TEXT_SIZE, "%s", metric->unit ? metric->unit : "");
	snprintf(message.metric.description, PLUGIN_TEXT_SIZE, "%s",
		 metric->description ? metric->description : "");
	send_message(&message, sizeof(message.metric));
}

/** No string is freed: hosts differ in that, so some plugins' are static. */
static void add_metrics(char **events)
{
	AUTO_ARRAY ARRAY(char *) names = { 0 };
	for (; *events; events++) {
		AUTO_FREE char *as_written = xstrdup(*events);
		tell(HOST_CALLS, "get_event_info");
		AUTO_FREE SCOREP_Metric_Plugin_MetricProperties *metrics =
			plugin.get_event_info(*events);
		if (!metrics || !metrics->name)
			refuse("it has no metric for '%.500s'; see its manual", as_written);
		for (size_t i = 0; metrics[i].name; i++) {
			if (names.count == MAX_PLUGIN_METRICS)
				refuse("it has more than %d metrics; choose fewer",
				       MAX_PLUGIN_METRICS);
			announce(&metrics[i]);
			array_append(&names, metrics[i].name);
		}
	}
	array_for_each (name, &names) {
		AUTO_FREE char *as_given = xstrdup(*name);
		tell(HOST_CALLS, "add_counter");
		int32_t id = plugin.add_counter(*name);
		if (id < 0)
			refuse("it cannot measure '%.500s' (add_counter gives %d); see its manual",
			       as_given, id);
		array_append(&ids, id);
	}
}

static void send_values(uint32_t metric, const SCOREP_MetricTimeValuePair *values, size_t count)
{
	struct host_message message = { .kind = HOST_VALUES, .metric_number = metric };
	for (size_t done = 0; done < count; done += VALUES_PER_MESSAGE) {
		size_t size = min_u64(count - done, VALUES_PER_MESSAGE) * sizeof(*values);
		memcpy(message.values, values + done, size);
		send_message(&message, size);
	}
}

static int by_time(const void *a, const void *b)
{
	uint64_t first = ((const SCOREP_MetricTimeValuePair *)a)->timestamp;
	uint64_t second = ((const SCOREP_MetricTimeValuePair *)b)->timestamp;
	return (first > second) - (first < second);
}

static void read_history(uint32_t metric)
{
	AUTO_FREE SCOREP_MetricTimeValuePair *values = NULL;
	tell(HOST_CALLS, "get_all_values");
	uint64_t count = plugin.get_all_values(ids.items[metric], &values);
	if (!values)
		return;
	size_t sorted = 1;
	while (sorted < count && by_time(&values[sorted - 1], &values[sorted]) <= 0)
		sorted++;
	if (sorted < count)
		qsort(values, count, sizeof(*values), by_time);
	send_values(metric, values, count);
}

static void read_present(uint32_t metric)
{
	SCOREP_MetricTimeValuePair pair = { 0 };
	if (plugin.sync == SCOREP_METRIC_STRICTLY_SYNC)
		pair.value = plugin.get_current_value(ids.items[metric]);
	else if (!plugin.get_optional_value(ids.items[metric], &pair.value))
		return;
	pair.timestamp = read_clock();
	send_values(metric, &pair, 1);
}

static void read_metrics(void)
{
	bool has_history = plugin.sync >= SCOREP_METRIC_ASYNC_EVENT;
	if (!has_history)
		tell(HOST_CALLS, plugin.sync == SCOREP_METRIC_SYNC ? "get_optional_value"
								   : "get_current_value");
	for (uint32_t metric = 0; metric < ids.count; metric++)
		if (has_history)
			read_history(metric);
		else
			read_present(metric);
}

static void synchronize(SCOREP_MetricSynchronizationMode mode)
{
	if (!plugin.plugin_version || !plugin.synchronize)
		return;
	tell(HOST_CALLS, "synchronize");
	plugin.synchronize(true, mode);
}

/** @return false once the recording is over. */
static bool sleep_for(uint64_t duration)
{
	tell(HOST_WAITS, "");
	uint64_t now = clock_read(CLOCK_MONOTONIC);
	for (uint64_t end = now + duration; now < end; now = clock_read(CLOCK_MONOTONIC)) {
		struct timespec left = timespec_from_ns(end - now);
		if (ppoll(&(struct pollfd){ HELPER_SOCKET, POLLIN, 0 }, 1, &left, NULL) > 0)
			return false;
	}
	return poll(&(struct pollfd){ HELPER_SOCKET, POLLIN, 0 }, 1, 0) <= 0;
}

static void record(void)
{
	bool is_polled = plugin.sync != SCOREP_METRIC_ASYNC;
	uint64_t interval =
		is_polled ? max_u64(setup.poll_interval_ns, plugin.delta_t) : UINT64_MAX;
	synchronize(SCOREP_METRIC_SYNCHRONIZATION_MODE_BEGIN);
	do {
		if (is_polled)
			read_metrics();
	} while (sleep_for(min_u64(interval, MAX_POLL_INTERVAL_NS)));
	synchronize(SCOREP_METRIC_SYNCHRONIZATION_MODE_END);
	read_metrics();
}

int main(int argc, char **argv)
{
	if (argc < 3 || !helper_enter() ||
	    recv(HELPER_SOCKET, &setup, sizeof(setup), 0) != sizeof(setup)) {
		log_error(HOST_PROGRAM " is started by lo2s-run --metric-plugins; use that");
		return EXIT_FAILURE;
	}
	copy_variables("LO2S_METRIC_", "SCOREP_METRIC_", true);
	copy_variables("SCOREP_METRIC_", "LO2S_METRIC_", false);

	load(argv[1]);
	check_kind();
	if (plugin.run_per == SCOREP_METRIC_ONCE ? setup.skips_once_plugins
						 : setup.skips_host_plugins) {
		tell(HOST_DONE, "");
		_exit(EXIT_SUCCESS);
	}
	tell(HOST_CALLS, "initialize");
	if (plugin.set_clock_function)
		plugin.set_clock_function(read_clock);
	int32_t status = plugin.initialize();
	if (status)
		refuse("it cannot start (initialize gives %d); see its manual", status);
	add_metrics(argv + 2);
	record();
	tell(HOST_CALLS, "finalize");
	plugin.finalize();
	fflush(NULL);
	tell(HOST_DONE, "");
	_exit(EXIT_SUCCESS);
}
