#include "collectors/counters/options.h"

struct counters_settings counters_settings;

/* clang-format off */
const struct option_row counters_options[] = {
	{ .section = "Counters",
	  .name = "metric-event", .letter = 'E', OPTION(LIST, counters_settings.events),
	  .value_name = "EVENT",
	  .help = "Count this event for each thread. The kernel reads all these as one group." },
	{ .name = "userspace-metric-event", OPTION(LIST, counters_settings.polled_events),
	  .value_name = "EVENT",
	  .help = "The same for an event that cannot join the group. The writer polls it." },
	{ .name = "standard-metrics", OPTION(SWITCH, counters_settings.standard),
	  .help = "Add a default set of events to the group, as far as the machine has them." },
	{ .name = "metric-frequency", OPTION(NUMBER, counters_settings.frequency),
	  .value_name = "HZ", .min = 1, .max = 10000, .alternative = "metric-leader",
	  .excludes_alternative = true,
	  .help = "Read the group this often in a second of CPU time. Default: 10." },
	{ .name = "metric-leader", OPTION(STRING, counters_settings.leader), .value_name = "EVENT",
	  .alternative = "metric-frequency", .excludes_alternative = true,
	  .help = "Let this event trigger the readings instead. Needs --metric-count." },
	{ .name = "metric-count", OPTION(NUMBER, counters_settings.count), .value_name = "N",
	  .min = 1, .max = INT64_MAX,
	  .help = "Read the group every N events of the leader." },
	{ 0 },
};
