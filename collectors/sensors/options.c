#include "collectors/sensors/options.h"

struct sensors_settings sensors_settings;

/* clang-format off */
static const struct option_row rows[] = {
	{ .section = "Energy and sensors",
	  .name = "sensors", .letter = 'S', OPTION(SWITCH, sensors_settings.enabled),
	  .help = "Every input that lm-sensors knows." },
	{ .name = "sensors-read-interval", OPTION(DURATION, sensors_settings.interval_ns),
	  .value_name = "MS", .unit_ns = NS_PER_MS,
	  .help = "Read the sensors this often. Default: as -i." },
};
/* clang-format on */

const struct option_group sensors_options = { OPTION_ROWS(rows) };
