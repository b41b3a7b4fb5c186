#include "collectors/tracepoints/options.h"

struct tracepoints_settings tracepoints_settings;

/* clang-format off */
const struct option_row tracepoints_options[] = {
	{ .section = "General",
	  .name = "list-tracepoints", .type = OPTION_ACTION, .action = ACTION_LIST,
	  .help = "Print the names that -t takes." },

	{ .section = "Kernel events",
	  .name = "tracepoint", .letter = 't', OPTION(LIST, tracepoints_settings.names),
	  .value_name = "GROUP:NAME",
	  .help = "Record this tracepoint's integer fields: in the program, or with -a on the "
		  "node. Repeatable." },
	{ .name = "tracepoint-read-interval", OPTION(DURATION, tracepoints_settings.interval_ns),
	  .value_name = "MS",
	  .help = "Read the tracepoints' buffers at least this often. Default: as -i." },
	{ 0 },
};
