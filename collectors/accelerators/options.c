#include "collectors/accelerators/options.h"

uint32_t chosen_accelerators;

/* clang-format off */
const struct option_row accelerators_options[] = {
	{ .section = "Accelerators",
	  .name = "accel", OPTION(KEYWORDS, chosen_accelerators),
	  .value_name = "nvidia|amd|nec|openmp", .keywords = accelerator_names,
	  .help = "Record what these devices do: NVIDIA's or AMD's GPUs, NEC's vector engines, or "
		  "the targets of OpenMP offload. Repeatable." },
	{ 0 },
};
