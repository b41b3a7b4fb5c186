#include "collectors/tracepoints/options.h"

struct tracepoints_settings tracepoints_settings;

/* clang-format off */
static const struct option_row rows[] = {
	{ .section = "General",
	  .name = "list-tracepoints", .type = OPTION_ACTION, .action = ACTION_LIST,
	  .help = "Print the names that -t takes." },

	{ .section = "Kernel events",
	  .name = "tracepoint", .letter = 't', OPTION(LIST, tracepoints_settings.names),
	  .value_name = "GROUP:NAME",
	  .help = "Record this tracepoint's integer fields: in the program, or with -a on the "
		  "node. Repeatable." },
	{ .name = "tracepoint-read-interval", OPTION(DURATION, tracepoints_settings.interval_ns),
	  .value_name = "MS", .unit_ns = NS_PER_MS,
	  .help = "Read the tracepoints' buffers at least this often. Default: as -i." },
};
/* clang-format on */

const struct option_group tracepoints_options = { OPTION_ROWS(rows) };
