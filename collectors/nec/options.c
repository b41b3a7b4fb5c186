#include "collectors/nec/options.h"

struct nec_settings nec_settings;

/* clang-format off */
static const struct option_row rows[] = {
	{ .section = "Accelerators",
	  .name = "nec-readout-interval", OPTION(DURATION, nec_settings.readout_interval_ns),
	  .value_name = "US", .unit_ns = NS_PER_US, .min = 1, .initial = "1000",
	  .help = "Sample each task of a vector engine this often." },
	{ .name = "nec-check-interval", OPTION(DURATION, nec_settings.check_interval_ns),
	  .value_name = "MS", .unit_ns = NS_PER_MS, .min = 1, .initial = "100",
	  .help = "Look for new tasks this often." },
};
/* clang-format on */

const struct option_group nec_options = { OPTION_ROWS(rows) };
