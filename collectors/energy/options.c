#include "collectors/energy/options.h"

struct energy_settings energy_settings;

/* clang-format off */
static const struct option_row rows[] = {
	{ .section = "Energy and sensors",
	  .name = "x86-energy", .letter = 'X', OPTION(SWITCH, energy_settings.enabled),
	  .help = "The energy counters of the processors and their memory." },
};
/* clang-format on */

const struct option_group energy_options = { OPTION_ROWS(rows) };
