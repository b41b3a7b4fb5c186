#include "collectors/energy/options.h"

bool energy_is_chosen;

/* clang-format off */
const struct option_row energy_options[] = {
	{ .section = "Energy and sensors",
	  .name = "x86-energy", .letter = 'X', OPTION(SWITCH, energy_is_chosen),
	  .help = "The energy counters of the processors and their memory." },
	{ 0 },
};
