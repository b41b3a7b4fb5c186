/* Watches the processes of the metric plugins, and believes nothing that they send unchecked. */
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/epoll.h"
#include "base/log.h"
#include "collectors/collector.h"
#include "collectors/helper.h"
#include "collectors/plugins/options.h"
#include "collectors/plugins/protocol.h"
#include "collectors/plugins/variables.h"

#define TICK_MS 250
#define TICK_NS (TICK_MS * NS_PER_MS)
/** For all plugins after the program's end; less than the writer gives its collectors. */
#define END_TIMEOUT_S 15
/** So many messages of one plugin, then the next has its turn. */
#define MESSAGES_PER_TURN 64
#define FULL_SINK_PAUSE_US 2000

struct plugin_metric {
	char *name;
	uint32_t location, id;
	uint64_t last_time;
	uint64_t kept, outside;
};

struct plugin {
	char *name;
	struct helper process;
	ARRAY(struct plugin_metric) metrics;
	char call[32]; /**< The function that runs; empty between calls. */
	uint64_t silent_ns, last_check;
	bool has_started, is_done;
	char *failure;
};

struct plugins {
	const struct collector_context *context;
	ARRAY(struct plugin) list;
	uint64_t start;
	bool is_recording;
};

/** Ends the plugin. Takes over @p failure; with NULL, the process has ended by itself. */
static void fail(struct plugins *all, struct plugin *plugin, char *failure)
{
	int status = helper_end(&plugin->process);
	const char *place = *plugin->call ? plugin->call : "the background";
	if (failure)
		plugin->failure = failure;
	else if (status >= 0 && WIFSIGNALED(status))
		plugin->failure = xasprintf("it ended by signal %d (%s) in %s; tell its author",
					    WTERMSIG(status), strsignal(WTERMSIG(status)), place);
	else
		plugin->failure = xasprintf("it exited with status %d in %s; see its messages",
					    WEXITSTATUS(status), place);
	if (!all->is_recording)
		return;
	if (!strcmp(plugin->call, "finalize"))
		sink_note(all->context->sink, "the metric plugin '%s' gave all its values, but %s",
			  plugin->name, plugin->failure);
	else
		sink_loss(all->context->sink, 1, "values of the metric plugin '%s' are missing: %s",
			  plugin->name, plugin->failure);
}

static bool define_metric(struct plugins *all, struct plugin *plugin, struct host_metric *metric)
{
	struct sink *sink = all->context->sink;
	if (metric->mode >= METRIC_MODE_COUNT || metric->type >= METRIC_TYPE_COUNT ||
	    plugin->metrics.count == MAX_PLUGIN_METRICS)
		return false;
	metric->name[PLUGIN_TEXT_SIZE - 1] = metric->unit[PLUGIN_TEXT_SIZE - 1] = '\0';
	metric->description[PLUGIN_TEXT_SIZE - 1] = '\0';
	struct metric_member member = { .name = metric->name,
					.unit = metric->unit,
					.description = metric->description,
					.mode = metric->mode,
					.type = metric->type,
					.exponent = metric->exponent,
					.binary = metric->is_binary };
	/* Each has a location, as each comes with a history of its own. */
	AUTO_FREE char *name = xasprintf("metrics for plugin %s: %s", plugin->name, metric->name);
	uint32_t location = sink_location(sink, name);
	uint32_t id = sink_scoped_metric(sink, sink_metric(sink, &member, 1), location,
					 METRIC_OF_MACHINE, 0);
	array_append(&plugin->metrics, (struct plugin_metric){ .name = xstrdup(metric->name),
							       .location = location,
							       .id = id });
	return true;
}

static bool take_values(struct plugins *all, struct plugin *plugin,
			const struct host_message *message, size_t count)
{
	if (message->metric_number >= plugin->metrics.count)
		return false;
	struct plugin_metric *metric = &plugin->metrics.items[message->metric_number];
	uint64_t now = trace_time(all->context->clock), late = 0;
	for (size_t i = 0; i < count; i++) {
		uint64_t time = message->values[i].timestamp;
		if (time < all->start || time > now) {
			metric->outside++;
		} else if (time < metric->last_time) {
			late++;
		} else {
			sink_reading(all->context->sink, metric->location, metric->id, time,
				     &(union metric_value){ .count = message->values[i].value }, 1);
			metric->last_time = time;
			metric->kept++;
		}
	}
	if (late)
		sink_loss(all->context->sink, late,
			  "the metric plugin '%s' gave values older than its last; tell its author",
			  plugin->name);
	return true;
}

/** @param message Zero beyond the @p size bytes of its body. @return false if it is nonsense. */
static bool handle(struct plugins *all, struct plugin *plugin, struct host_message *message,
		   size_t size)
{
	switch (message->kind) {
	case HOST_WAITS:
		plugin->has_started = true;
		plugin->call[0] = '\0';
		return true;
	case HOST_CALLS:
		memcpy(plugin->call, message->text, sizeof(plugin->call) - 1);
		return true;
	case HOST_REFUSES:
		fail(all, plugin, xmemdup(message->text, sizeof(message->text)));
		return true;
	case HOST_METRIC:
		return define_metric(all, plugin, &message->metric);
	case HOST_VALUES:
		return take_values(all, plugin, message, size / sizeof(message->values[0]));
	case HOST_DONE:
		plugin->is_done = true;
		helper_end(&plugin->process);
		return true;
	default:
		return false;
	}
}

/** @return Whether there was a message. */
static bool receive(struct plugins *all, struct plugin *plugin)
{
	struct host_message message = { 0 };
	ssize_t size = recv(plugin->process.socket, &message, sizeof(message), MSG_DONTWAIT);
	if (size < 0 && errno == EAGAIN)
		return false;
	if (size <= 0)
		fail(all, plugin, NULL);
	else if ((size_t)size < MESSAGE_HEAD_SIZE ||
		 !handle(all, plugin, &message, (size_t)size - MESSAGE_HEAD_SIZE))
		fail(all, plugin, xstrdup("it wrote to a descriptor of lo2s; tell its author"));
	return true;
}

static void supervise(struct plugins *all, struct plugin *plugin)
{
	/* The socket may outlive the process in one of the plugin's children. */
	bool has_ended = helper_has_ended(&plugin->process);
	int count = 0;
	/* What follows its start belongs to the recording, even a crash. */
	bool had_started = plugin->has_started;
	while (count < MESSAGES_PER_TURN && plugin->has_started == had_started &&
	       plugin->process.pid && receive(all, plugin))
		count++;
	/* A job that was suspended has not hung, so a long gap counts as a short one. */
	uint64_t now = clock_read(CLOCK_MONOTONIC);
	uint64_t limit = plugins_settings.timeout_ns;
	plugin->silent_ns += min_u64(now - plugin->last_check, 2 * TICK_NS);
	plugin->last_check = now;
	if (count || !*plugin->call)
		plugin->silent_ns = 0;
	if (!count && has_ended)
		fail(all, plugin, NULL);
	else if (plugin->silent_ns > limit)
		fail(all, plugin,
		     xasprintf("it spent more than %g s in %s; if it is only slow, raise "
			       "--metric-plugins-timeout",
			       (double)limit / 1e9, plugin->call));
}

/** @return Whether any still runs. */
static bool supervise_all(struct plugins *all)
{
	bool runs = false;
	array_for_each (plugin, &all->list) {
		if (plugin->process.pid && all->is_recording && !sink_has_room(all->context->sink))
			usleep(FULL_SINK_PAUSE_US);
		else if (plugin->process.pid)
			supervise(all, plugin);
		runs |= plugin->process.pid != 0;
	}
	return runs;
}

static void await_message(int fd)
{
	poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, TICK_MS);
}

/** @return NULL, or the cause and the remedy. The caller frees it. */
static char *start_host(const struct plugins *all, struct plugin *plugin, const string_list *events)
{
	AUTO_FREE char **arguments = xcalloc(events->count + 3, sizeof(*arguments));
	arguments[0] = HOST_PROGRAM;
	arguments[1] = plugin->name;
	memcpy(arguments + 2, events->items, events->count * sizeof(*arguments));
	char *reason = helper_start(&plugin->process, arguments, HELPER_PRINTS_TO_STDERR);
	if (reason)
		return reason;
	struct host_setup setup = { .clock = *all->context->clock,
				    .poll_interval_ns = run_options.readout_interval_ns,
				    .skips_host_plugins = all->context->node_is_taken,
				    .skips_once_plugins = all->context->is_secondary_rank };
	send(plugin->process.socket, &setup, sizeof(setup), MSG_NOSIGNAL);
	if (!epoll_watch(all->context->epoll_fd, plugin->process.socket, EPOLLIN))
		return xasprintf("cannot watch it: %m; raise ulimit -Hn");
	return NULL;
}

static bool start(struct plugins *all, const char *name)
{
	AUTO_STRINGS string_list events = { 0 };
	if (!plugin_events(name, &events))
		return false;
	array_append(&all->list, (struct plugin){ .name = xstrdup(name), .call = "its start" });
	struct plugin *plugin = &all->list.items[all->list.count - 1];
	plugin->failure = start_host(all, plugin, &events);
	while (plugin->process.pid && !plugin->failure && !plugin->has_started) {
		await_message(plugin->process.socket);
		supervise(all, plugin);
	}
	if (plugin->failure)
		log_error("cannot use the metric plugin '%s': %s", name, plugin->failure);
	return !plugin->failure;
}

static void note_empty_metrics(const struct plugins *all, const struct plugin *plugin)
{
	size_t silent_count = 0;
	const char *silent = NULL;
	array_for_each (metric, &plugin->metrics) {
		if (!metric->kept && metric->outside)
			sink_loss(all->context->sink, metric->outside,
				  "the metric plugin '%s' gave only times outside the run; it must "
				  "use the clock from set_clock_function",
				  plugin->name);
		else if (!metric->kept && !silent_count++)
			silent = metric->name;
	}
	if (silent)
		sink_note(all->context->sink, "the metric plugin '%s' gave no value for '%s'%s",
			  plugin->name, silent, silent_count > 1 ? " and others" : "");
}

static void finish(struct plugins *all)
{
	array_for_each (plugin, &all->list)
		if (plugin->process.pid)
			shutdown(plugin->process.socket, SHUT_WR);
	uint64_t deadline = clock_read(CLOCK_MONOTONIC) + END_TIMEOUT_S * NS_PER_S;
	while (supervise_all(all) && clock_read(CLOCK_MONOTONIC) < deadline)
		await_message(all->context->epoll_fd);
	array_for_each (plugin, &all->list) {
		if (plugin->process.pid)
			fail(all, plugin,
			     xasprintf("it had not finished %d s after the end; let it take fewer "
				       "values",
				       END_TIMEOUT_S));
		else if (plugin->is_done)
			note_empty_metrics(all, plugin);
	}
}

static void close_plugins(void *state)
{
	struct plugins *all = state;
	/* After an error elsewhere, those that have started may have devices to put back. */
	finish(all);
	array_for_each (plugin, &all->list) {
		array_for_each (metric, &plugin->metrics)
			free(metric->name);
		array_free(&plugin->metrics);
		free(plugin->name);
		free(plugin->failure);
	}
	array_free(&all->list);
}

static bool open_plugins(void *state, const struct collector_context *context)
{
	struct plugins *all = state;
	*all = (struct plugins){ .context = context, .start = trace_time(context->clock) };
	AUTO_STRINGS string_list names = { 0 };
	bool started = plugin_names(&plugins_settings.names, &names);
	for (size_t i = 0; started && i < names.count; i++)
		started = start(all, names.items[i]);
	all->is_recording = started;
	return started;
}

static uint64_t read_plugins(void *state, uint64_t now, bool is_last)
{
	/* The last values come when it is closed. */
	return !is_last && supervise_all(state) ? now + TICK_NS : COLLECTOR_NEVER_DUE;
}

static void check(check_printer *print)
{
	AUTO_FREE char *reason = helper_check(HOST_PROGRAM);
	print("metric plugins", reason);
}

static bool is_wanted(void)
{
	return plugins_settings.names.count;
}

const struct collector plugins_collector = {
	.name = "metric plugins",
	.state_size = sizeof(struct plugins),
	.is_wanted = is_wanted,
	.scope = RECORDS_NODE_AND_JOB,
	.open = open_plugins,
	.read = read_plugins,
	.close = close_plugins,
	.check = check,
	.start_timeout_ns = COLLECTOR_OWN_TIMEOUTS,
	.has_inputs = true,
};
