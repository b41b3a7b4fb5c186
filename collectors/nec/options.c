#include "collectors/nec/options.h"

struct nec_settings nec_settings;

/* clang-format off */
const struct option_row nec_options[] = {
	{ .section = "Accelerators",
	  .name = "nec-readout-interval", OPTION(DURATION, nec_settings.readout_interval_ns),
	  .value_name = "US", .min = 1, .initial = "1000",
	  .help = "Sample each task of a vector engine this often." },
	{ .name = "nec-check-interval", OPTION(DURATION, nec_settings.check_interval_ns),
	  .value_name = "MS", .min = 1, .initial = "100",
	  .help = "Look for new tasks this often." },
	{ 0 },
};
