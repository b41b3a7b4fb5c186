/* What the user has asked of the collectors. The options table fills it in. */
#pragma once

#include "common/option_list.h"

struct collector_settings {
	/* Copied from the general options. */
	uint64_t readout_interval_ns;
	uint64_t mmap_pages; /**< 0 where the user left it open. */

	bool all_cpus;	    /**< System mode; -A and --cgroup set it too. */
	const char *cgroup; /**< For cgroup_open(); NULL for all tasks. */
};
