#include "collectors/sensors/options.h"

struct sensors_settings sensors_settings;

/* clang-format off */
const struct option_row sensors_options[] = {
	{ .section = "Energy and sensors",
	  .name = "sensors", .letter = 'S', OPTION(SWITCH, sensors_settings.enabled),
	  .help = "Every input that lm-sensors knows." },
	{ .name = "sensors-read-interval", OPTION(DURATION, sensors_settings.interval_ns),
	  .value_name = "MS",
	  .help = "Read the sensors this often. Default: as -i." },
	{ 0 },
};
