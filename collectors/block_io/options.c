#include "collectors/block_io/options.h"

struct block_io_settings block_io_settings;

/* clang-format off */
const struct option_row block_io_options[] = {
	{ .section = "Kernel events",
	  .name = "block-io", OPTION(SWITCH, block_io_settings.enabled),
	  .help = "Record the requests of the node's block devices." },
	{ .name = "block-io-cache-size", OPTION(NUMBER, block_io_settings.cache_size),
	  .value_name = "N", .min = 1, .max = 1 << 23,
	  .help = "Buffer at least so many block events for each CPU. Default: as -m allows." },
	{ .name = "block-io-read-interval", OPTION(DURATION, block_io_settings.interval_ns),
	  .value_name = "MS",
	  .help = "Read the block events at least this often. Default: as -i." },
	{ 0 },
};
