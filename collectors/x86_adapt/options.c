#include "collectors/x86_adapt/options.h"

string_list chosen_knobs;

/* clang-format off */
const struct option_row x86_adapt_options[] = {
	{ .section = "General",
	  .name = "list-knobs", .type = OPTION_ACTION, .action = ACTION_LIST,
	  .help = "Print the knobs that -x takes." },

	{ .section = "Energy and sensors",
	  .name = "x86-adapt-knob", .letter = 'x', OPTION(LIST, chosen_knobs),
	  .value_name = "KNOB[#MODE]",
	  .help = "Read this knob of x86_adapt. MODE is point (the default), last or accumulated. "
		  "Repeatable." },
	{ 0 },
};
