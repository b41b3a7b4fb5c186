#include "collectors/plugins/options.h"

struct plugins_settings plugins_settings;

/* clang-format off */
const struct option_row plugins_options[] = {
	{ .section = "Metric plugins",
	  .name = "metric-plugins", OPTION(LIST, plugins_settings.names), .value_name = "A,B",
	  .help = "Run these Score-P metric plugins. LO2S_METRIC_A or SCOREP_METRIC_A lists the "
		  "events of A." },
	{ .name = "metric-plugins-timeout", OPTION(DURATION, plugins_settings.timeout_ns),
	  .value_name = "S", .min = 1, .initial = "10",
	  .help = "End a plugin that takes longer for one call." },
	{ 0 },
};
