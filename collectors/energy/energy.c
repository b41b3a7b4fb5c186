/* -X: the processors' energy counters, as joules since the start of the recording. */
#include <errno.h>

#include "base/log.h"
#include "collectors/energy/interface.h"
#include "collectors/energy/options.h"
#include "collectors/polling.h"
#include "protocol/trace_names.h"

/** More than any domain draws, so that no counter wraps twice between two readings. */
#define MOST_WATTS 2000.0
#define SHORTEST_WRAP_NS (20 * NS_PER_MS)
#define LONGEST_WRAP_NS (3600 * NS_PER_S)

static const struct {
	const char *name, *description;
	enum metric_scope scope;
} domains[DOMAIN_COUNT] = {
	[DOMAIN_PACKAGE] = { PACKAGE_ENERGY, "The whole processor", METRIC_OF_PACKAGE },
	[DOMAIN_CORES] = { "cores energy", "All cores; part of the package", METRIC_OF_PACKAGE },
	[DOMAIN_DRAM] = { DRAM_ENERGY, "The package's memory", METRIC_OF_PACKAGE },
	[DOMAIN_GPU] = { "GPU energy", "Built-in graphics; part of the package",
			 METRIC_OF_PACKAGE },
	[DOMAIN_PLATFORM] = { "platform energy", "The board, with its packages and memory",
			      METRIC_OF_MACHINE },
	[DOMAIN_ONE_CORE] = { "core energy", "One core; part of the package", METRIC_OF_CORE },
};

/** The counters of a package's dies add up to one. */
struct energy_series {
	enum energy_domain domain;
	int number;
	uint32_t metric;
	bool has_failed;
	double joules;
};

struct energy {
	const struct energy_interface *interface;
	energy_counters counters;
	ARRAY(struct energy_series) series;
	struct polling polling;
	uint64_t wrap_ns; /**< The least time in which a counter can go round. */
	uint64_t last_read;
};

static void release_counters(energy_counters *counters)
{
	array_for_each (counter, counters) {
		cleanup_close(&counter->fd);
		free(counter->path);
	}
	array_free(counters);
}

/** @return NULL, or what keeps the user from each interface that the machine has. */
static char *choose_interface(struct energy *energy)
{
	static const struct energy_interface *const interfaces[] = { &powercap_interface,
								     &power_pmu_interface,
								     &msr_interface };
	char *reasons = NULL;
	for (size_t i = 0; i < COUNT_OF(interfaces); i++) {
		energy->interface = interfaces[i];
		AUTO_FREE char *reason = interfaces[i]->find(&energy->counters);
		if (!reason && energy->counters.count) {
			free(reasons);
			return NULL;
		}
		release_counters(&energy->counters);
		if (reason)
			append_text(&reasons, "; or else: ", reason);
	}
	return reasons ? reasons
		       : xstrdup("no powercap zone, power PMU or /dev/cpu/0/msr; on Intel or AMD "
				 "hardware, an administrator can load a driver with: modprobe "
				 "intel_rapl_msr");
}

static size_t series_of(struct energy *energy, const struct energy_counter *counter,
			uint32_t *classes)
{
	enum energy_domain domain = counter->domain;
	array_for_each (series, &energy->series)
		if (series->domain == domain && series->number == counter->number)
			return (size_t)(series - energy->series.items);
	struct metric_member member = { .name = domains[domain].name,
					.unit = ENERGY_UNIT,
					.description = domains[domain].description,
					.mode = METRIC_ACCUMULATED_START,
					.type = METRIC_DOUBLE };
	if (!classes[domain])
		classes[domain] = sink_metric(energy->polling.sink, &member, 1);
	uint32_t metric = polling_define(&energy->polling, classes[domain], domains[domain].scope,
					 counter->number);
	array_append(&energy->series, (struct energy_series){ .domain = domain,
							      .number = counter->number,
							      .metric = metric });
	return energy->series.count - 1;
}

static void close_energy(void *state)
{
	struct energy *energy = state;
	release_counters(&energy->counters);
	array_free(&energy->series);
}

static bool open_energy(void *state, const struct collector_context *context)
{
	struct energy *energy = state;
	AUTO_FREE char *reason = choose_interface(energy);
	if (reason)
		return log_fail("cannot record energy (-X): %s", reason);
	log_verbose("energy comes from %s", energy->interface->name);
	sink_property(context->sink, "ENERGY::SOURCE", energy->interface->name);
	energy->polling = polling_start(context, "energy", run_options.readout_interval_ns);
	energy->wrap_ns = LONGEST_WRAP_NS;
	uint32_t classes[DOMAIN_COUNT] = { 0 };
	array_for_each (counter, &energy->counters) {
		counter->series = series_of(energy, counter, classes);
		double wrap = (double)counter->range * counter->joules / MOST_WATTS * NS_PER_S;
		if (counter->range && wrap < (double)energy->wrap_ns)
			energy->wrap_ns = max_u64((uint64_t)wrap, SHORTEST_WRAP_NS);
	}
	return true;
}

static void update_counter(struct energy *energy, struct energy_counter *counter)
{
	struct energy_series *series = &energy->series.items[counter->series];
	if (series->has_failed)
		return;
	uint64_t count;
	if (!energy->interface->read(counter, &count)) {
		/* After a gap, nobody could tell how often it has wrapped. */
		series->has_failed = true;
		sink_loss(energy->polling.sink, 1,
			  "the %s counter %d could not be read from %s any more (%s), so its "
			  "series ends early; see dmesg, and whether a CPU went offline",
			  domains[counter->domain].name, counter->number, energy->interface->name,
			  strerror(errno));
		return;
	}
	if (energy->last_read)
		counter->total +=
			count - counter->last + (count < counter->last ? counter->range : 0);
	counter->last = count;
	series->joules += (double)counter->total * counter->joules;
}

static uint64_t read_energy(void *state, uint64_t now, bool is_last)
{
	struct energy *energy = state;
	struct polling *polling = &energy->polling;
	bool is_round = polling_begin_round(polling, now, is_last);
	if (!is_round && (!energy->last_read || polling->due == COLLECTOR_NEVER_DUE))
		return polling->due;
	if (energy->last_read && now - energy->last_read > 2 * energy->wrap_ns)
		sink_note(polling->sink,
			  "the writer stood still for so long that an energy "
			  "counter may have wrapped unseen; its joules may be too low");
	array_for_each (series, &energy->series)
		series->joules = 0;
	array_for_each (counter, &energy->counters)
		update_counter(energy, counter);
	energy->last_read = now;
	array_for_each (series, &energy->series)
		if (is_round && !series->has_failed)
			polling_write(polling, series->metric,
				      (union metric_value){ .real = series->joules });
	return min_u64(polling->due, now + energy->wrap_ns / 2);
}

static void check_energy(check_printer *print)
{
	struct energy energy = { 0 };
	AUTO_FREE char *reason = choose_interface(&energy);
	release_counters(&energy.counters);
	print("energy, -X", reason);
}

static bool is_wanted(void)
{
	return energy_is_chosen;
}

const struct collector energy_collector = {
	.name = "energy",
	.state_size = sizeof(struct energy),
	.is_wanted = is_wanted,
	.scope = RECORDS_NODE,
	.open = open_energy,
	.read = read_energy,
	.close = close_energy,
	.check = check_energy,
};
