/* What the user has asked of the collectors. The options table fills it in. */
#pragma once

#include "options/option_list.h"

struct system_counter_settings {
	struct option_list events;
	const char *config, *ldms_config;
	const char *producer, *instance, *schema;
	uint64_t component_id, interval_ns;
	int64_t offset_ns;
	bool cumulative, auto_pause;
};

struct collector_settings {
	/* Copied from the general options. */
	uint64_t readout_interval_ns;
	uint64_t mmap_pages; /**< 0 where the user left it open. */
	bool starts_at_exec; /**< The first process is not the program until its next exec. */

	bool all_cpus;	    /**< System mode; -A and --cgroup set it too. */
	const char *cgroup; /**< For cgroup_open(); NULL for all tasks. */

	struct option_list tracepoints, syscalls;
	bool block_io;
	/* 0 where the user left it open. */
	uint64_t block_io_cache_size, tracepoint_interval_ns, block_io_interval_ns;

	struct system_counter_settings system_counters;
	struct option_list plugins;
	uint64_t plugin_timeout_ns;
	bool skips_host_plugins, skips_once_plugins; /**< Another MPI rank runs them. */

	bool energy, sensors;
	uint64_t sensors_interval_ns; /**< 0: as readout_interval_ns. */
	struct option_list knobs;

	uint32_t accelerators; /**< A bit for each enum accelerator. */
	uint64_t nec_readout_interval_ns, nec_check_interval_ns;
};
