#include "collectors/x86_adapt/options.h"

struct x86_adapt_settings x86_adapt_settings;

/* clang-format off */
static const struct option_row rows[] = {
	{ .section = "General",
	  .name = "list-knobs", .type = OPTION_ACTION, .action = ACTION_LIST,
	  .help = "Print the knobs that -x takes." },

	{ .section = "Energy and sensors",
	  .name = "x86-adapt-knob", .letter = 'x', OPTION(LIST, x86_adapt_settings.knobs),
	  .value_name = "KNOB[#MODE]",
	  .help = "Read this knob of x86_adapt. MODE is point (the default), last or accumulated. "
		  "Repeatable." },
};
/* clang-format on */

const struct option_group x86_adapt_options = { OPTION_ROWS(rows) };
