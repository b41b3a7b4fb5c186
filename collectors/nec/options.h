#pragma once

#include "options/table.h"

extern struct nec_settings {
	uint64_t readout_interval_ns, check_interval_ns;
} nec_settings;
