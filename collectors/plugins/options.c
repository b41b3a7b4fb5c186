#include "collectors/plugins/options.h"

struct plugins_settings plugins_settings;

/* clang-format off */
static const struct option_row rows[] = {
	{ .section = "Metric plugins",
	  .name = "metric-plugins", OPTION(LIST, plugins_settings.names), .value_name = "A,B",
	  .help = "Run these Score-P metric plugins. LO2S_METRIC_A or SCOREP_METRIC_A lists the "
		  "events of A." },
	{ .name = "metric-plugins-timeout", OPTION(DURATION, plugins_settings.timeout_ns),
	  .value_name = "S", .unit_ns = NS_PER_S, .min = 1, .initial = "10",
	  .help = "End a plugin that takes longer for one call." },
};
/* clang-format on */

const struct option_group plugins_options = { OPTION_ROWS(rows) };
