#include "collectors/accelerators/options.h"

struct accelerators_settings accelerators_settings;

const struct keyword accelerator_names[] = {
	{ "nvidia", ACCELERATOR_NVIDIA },
	{ "amd", ACCELERATOR_AMD },
	{ "nec", ACCELERATOR_NEC },
	{ "openmp", ACCELERATOR_OPENMP },
	{ 0 },
};

/* clang-format off */
static const struct option_row rows[] = {
	{ .section = "Accelerators",
	  .name = "accel", OPTION(KEYWORDS, accelerators_settings.chosen),
	  .value_name = "nvidia|amd|nec|openmp", .keywords = accelerator_names,
	  .help = "Record what these devices do: NVIDIA's or AMD's GPUs, NEC's vector engines, or "
		  "the targets of OpenMP offload. Repeatable." },
};
/* clang-format on */

const struct option_group accelerators_options = { OPTION_ROWS(rows) };
