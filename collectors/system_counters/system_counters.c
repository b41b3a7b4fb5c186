/* Counts events on every CPU, and reads them on the wall clock's marks. */
#include <inttypes.h>

#include "base/log.h"
#include "collectors/collector.h"
#include "collectors/events/open.h"
#include "collectors/events/resolve.h"
#include "collectors/system_counters/config.h"

#define CLAIM_POLL_NS (100 * NS_PER_MS)

struct raw_count {
	uint64_t value, enabled, running;
};

struct counter {
	struct perf_event_attr attr;
	int fd;
	struct raw_count last;
};

/** One event on one CPU. It has a counter for each unit of the uncore that this CPU reads. */
struct series {
	const struct event *event;
	int cpu;
	uint32_t location, metric;
	ARRAY(struct counter) counters;
	union metric_value total;
};

struct system_counters {
	const struct collector_context *context;
	struct system_config config;
	ARRAY(struct event) events;
	ARRAY(struct series) series;
	uint64_t next_mark; /**< On the wall clock. 0 before the first reading. */
	bool is_paused, was_multiplexed;
	uint64_t pause_start, paused_ns;
	uint32_t pause_location, pause_metric;
};

static bool is_scaled(const struct event *event)
{
	return event->scale < 1 || event->scale > 1;
}

/** @return A descriptor, or -errno. */
static int open_on_cpu(struct perf_event_attr attr, int cpu)
{
	attr.size = sizeof(attr);
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	return perf_open(&attr, -1, cpu);
}

static char *explain(int error)
{
	long long paranoid = perf_paranoid_level();

	if (is_denial(error) && paranoid > 0 && geteuid())
		return xasprintf(
			"counting on whole CPUs needs root or CAP_PERFMON while "
			"kernel.perf_event_paranoid is %lld; an administrator can allow it "
			"with: sysctl kernel.perf_event_paranoid=0",
			paranoid);
	if (is_denial(error) || error == ENOSYS)
		return xstrdup("perf_event_open is forbidden for whole CPUs; in Docker, allow it "
			       "with --cap-add PERFMON");
	if (error == EMFILE)
		return xstrdup("each event needs a descriptor for each CPU; raise ulimit -Hn");
	return xasprintf("this machine cannot count it (%s); lo2s-run --list-events shows what it "
			 "can",
			 strerror(error));
}

static void release(struct system_counters *all)
{
	array_for_each (series, &all->series)
		array_for_each (counter, &series->counters) {
			cleanup_close(&counter->fd);
			*counter = (struct counter){ .attr = counter->attr, .fd = -1 };
		}
}

/** Opens all that it can. @return NULL, or why one could not be opened. The caller frees it. */
static char *acquire(struct system_counters *all)
{
	char *failure = NULL;
	array_for_each (series, &all->series)
		array_for_each (counter, &series->counters) {
			counter->fd = open_on_cpu(counter->attr, series->cpu);
			if (counter->fd >= 0 || failure)
				continue;
			AUTO_FREE char *cause = explain(-counter->fd);
			failure = xasprintf("cannot count '%s' on CPU %d: %s", series->event->name,
					    series->cpu, cause);
		}
	return failure;
}

static void add_series(struct system_counters *all, const struct event *event, uint32_t metric,
		       int cpu, uint32_t *location)
{
	struct sink *sink = all->context->sink;
	struct series series = { .event = event, .cpu = cpu };
	for (size_t i = 0; i < event->encodings.count; i++) {
		struct counter counter = { .fd = -1 };
		event_apply(event, i, &counter.attr);
		if (encoding_has_cpu(&event->encodings.items[i], cpu))
			array_append(&series.counters, counter);
	}
	if (!series.counters.count)
		return;
	AUTO_FREE char *name = xasprintf("metrics for cpu %d", cpu);
	if (!*location)
		*location = sink_location(sink, name);
	series.location = *location;
	series.metric = sink_scoped_metric(sink, metric, *location, METRIC_OF_CPU, (uint32_t)cpu);
	array_append(&all->series, series);
}

static uint32_t define_metric(const struct system_counters *all, const struct event *event)
{
	struct metric_member member = {
		.name = event->name,
		.unit = event_unit(event),
		.description = "system counter",
		.mode = all->config.cumulative ? METRIC_ACCUMULATED_START : METRIC_ACCUMULATED_LAST,
		.type = is_scaled(event) ? METRIC_DOUBLE : METRIC_UNSIGNED,
	};
	return sink_metric(all->context->sink, &member, 1);
}

/** @return NULL, or the error. The caller frees it. */
static char *plan(struct system_counters *all)
{
	array_for_each (named, &all->config.events) {
		struct event event;
		AUTO_FREE char *error = event_resolve_in(PMU_FOLDER, named->name, &event);
		if (error)
			return xasprintf("%s: %s", named->origin, error);
		array_append(&all->events, event);
	}
	AUTO_ARRAY id_list cpus = list_online_cpus();
	AUTO_FREE uint32_t *locations = xcalloc(cpus.count + 1, sizeof(*locations));
	char *error = NULL;
	array_for_each (event, &all->events) {
		uint32_t metric = define_metric(all, event);
		size_t before = all->series.count;
		for (size_t i = 0; i < cpus.count; i++)
			add_series(all, event, metric, cpus.items[i], &locations[i]);
		if (all->series.count == before && !error)
			error = xasprintf("no CPU that counts '%s' is online; leave it out",
					  event->name);
	}
	return error;
}

static void store_labels(struct sink *sink, const struct system_config *config)
{
	AUTO_FREE char *id = xasprintf("%" PRIu64, config->component_id);
	AUTO_FREE char *interval = xasprintf("%" PRIu64, config->interval_ns / NS_PER_US);
	AUTO_FREE char *offset = xasprintf("%" PRId64, config->offset_ns / (int64_t)NS_PER_US);
	sink_property(sink, "SYSTEM::PRODUCER", config->producer);
	sink_property(sink, "SYSTEM::INSTANCE", config->instance);
	sink_property(sink, "SYSTEM::SCHEMA", config->schema);
	sink_property(sink, "SYSTEM::COMPONENT_ID", id);
	sink_property(sink, "SYSTEM::INTERVAL", interval);
	sink_property(sink, "SYSTEM::OFFSET", offset);
}

static void close_counters(void *state)
{
	struct system_counters *all = state;
	release(all);
	array_for_each (series, &all->series)
		array_free(&series->counters);
	array_free(&all->series);
	array_for_each (event, &all->events)
		event_deinit(event);
	array_free(&all->events);
	system_config_deinit(&all->config);
}

static bool open_counters(void *state, const struct collector_context *context)
{
	struct system_counters *all = state;
	all->context = context;
	AUTO_FREE char *error = system_config_init(&all->config, &system_counters_settings)
					? plan(all)
					: xstrdup(all->config.error);
	array_for_each (warning, &all->config.warnings)
		log_warning("%s", *warning);
	if (!error)
		error = acquire(all);
	if (error)
		return log_fail("%s", error);
	store_labels(context->sink, &all->config);
	return true;
}

/** The counter is never reset, so nothing falls between two readings. */
static bool take_increase(struct system_counters *all, struct counter *counter, uint64_t *sum)
{
	struct raw_count now;
	if (read(counter->fd, &now, sizeof(now)) != sizeof(now))
		return false;
	uint64_t enabled = now.enabled - counter->last.enabled;
	uint64_t running = now.running - counter->last.running;
	uint64_t counted = now.value - counter->last.value;
	/* The next reading in which it ran stands for this time too. */
	if (enabled && !running)
		return false;
	counter->last = now;
	all->was_multiplexed |= running < enabled;
	*sum += running < enabled ? (uint64_t)((double)counted * (double)enabled / (double)running)
				  : counted;
	return true;
}

/** @param starts Whether counting starts here, so that nothing is added. */
static void read_series(struct system_counters *all, struct series *series, bool starts)
{
	struct sink *sink = all->context->sink;
	uint64_t increase = 0;
	size_t read_count = 0;
	array_for_each (counter, &series->counters)
		if (take_increase(all, counter, &increase))
			read_count++;
	if (starts)
		increase = 0;
	else if (read_count < series->counters.count)
		sink_loss(sink, 1,
			  "the system counter '%s' was not running for a whole interval; count "
			  "fewer events at once, and keep the CPUs online",
			  series->event->name);
	if (!starts && !read_count)
		return;
	if (!all->config.cumulative)
		series->total.count = 0;
	if (is_scaled(series->event))
		series->total.real += (double)increase * series->event->scale;
	else
		series->total.count += increase;
	uint64_t time = min_u64(trace_time(all->context->clock), all->context->window_end);
	sink_reading(sink, series->location, series->metric, time, &series->total, 1);
}

static void read_all(struct system_counters *all, bool starts)
{
	array_for_each (series, &all->series)
		read_series(all, series, starts);
}

static void set_paused(struct system_counters *all, bool is_paused, uint64_t now)
{
	static const struct metric_member member = { .name = "system counters paused",
						     .unit = "#",
						     .description =
							     "1 while another run has the counters",
						     .mode = METRIC_ABSOLUTE_NEXT };
	struct sink *sink = all->context->sink;
	if (!all->pause_location) {
		all->pause_location = sink_location(sink, "pauses of the system counters");
		all->pause_metric = sink_scoped_metric(sink, sink_metric(sink, &member, 1),
						       all->pause_location, METRIC_OF_MACHINE, 0);
	}
	sink_reading(sink, all->pause_location, all->pause_metric, now,
		     &(union metric_value){ .count = is_paused }, 1);
	all->is_paused = is_paused;
	if (is_paused) {
		all->pause_start = now;
		release(all);
		log_verbose("the system counters pause for another run");
		return;
	}
	all->paused_ns += now - all->pause_start;
	AUTO_FREE char *failure = acquire(all);
	if (failure)
		sink_note(sink, "after a pause, %s", failure);
	read_all(all, true);
	log_verbose("the system counters resume");
}

static void sum_up(const struct system_counters *all, uint64_t now)
{
	struct sink *sink = all->context->sink;
	uint64_t paused_ns = all->paused_ns + (all->is_paused ? now - all->pause_start : 0);
	if (all->pause_location)
		sink_note(sink,
			  "the system counters lack %.3f s in which another run counted hardware "
			  "events; --no-system-auto-pause keeps them running",
			  (double)paused_ns / 1e9);
	if (all->was_multiplexed)
		sink_note(sink, "system counters had to take turns, so their values are estimates; "
				"count fewer events at once");
}

static uint64_t mark_after(const struct system_config *config, uint64_t wall)
{
	uint64_t since_mark = (wall - (uint64_t)config->offset_ns) % config->interval_ns;
	return wall - since_mark + config->interval_ns;
}

static uint64_t read_counters(void *state, uint64_t now, bool is_last)
{
	struct system_counters *all = state;
	if (now < all->context->window_start)
		return all->context->window_start;
	uint64_t wall = clock_read(CLOCK_REALTIME);
	bool yields = all->config.auto_pause && pmu_is_claimed_by_another();
	if (!all->is_paused && (wall >= all->next_mark || yields || is_last))
		read_all(all, !all->next_mark);
	if (is_last)
		sum_up(all, now);
	else if (yields != all->is_paused)
		set_paused(all, yields, now);
	/* Anew each time, as the wall clock drifts against the run's, and may be set. */
	all->next_mark = mark_after(&all->config, wall);
	return now +
	       min_u64(all->next_mark - wall, all->config.auto_pause ? CLAIM_POLL_NS : NS_PER_S);
}

static void check(check_printer *print)
{
	AUTO_ARRAY id_list cpus = list_online_cpus();
	AUTO_CLOSE int fd = open_on_cpu((struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE },
					cpus.count ? cpus.items[0] : 0);
	AUTO_FREE char *remedy = fd < 0 ? explain(-fd) : NULL;
	print("system counters", remedy);
}

static bool is_wanted(void)
{
	return system_counters_settings.events.count || system_counters_settings.config ||
	       system_counters_settings.ldms_config;
}

const struct collector system_counters_collector = {
	.name = "system counters",
	.state_size = sizeof(struct system_counters),
	.is_wanted = is_wanted,
	.scope = RECORDS_NODE,
	.open = open_counters,
	.read = read_counters,
	.close = close_counters,
	.check = check,
};
