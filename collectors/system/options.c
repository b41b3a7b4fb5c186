#include "collectors/perf/options.h"

static bool with_samples;

static bool imply_system_mode(void)
{
	if (with_samples || general_options.cgroup)
		general_options.all_cpus = true;
	struct perf_settings *perf = &perf_settings;
	bool asked = with_samples || perf->event || perf->count || perf->frequency;
	if (general_options.all_cpus && perf->sampling == CHOICE_DEFAULT)
		perf->sampling = asked ? CHOICE_ON : CHOICE_OFF;
	return true;
}

/* clang-format off */
static const struct option_row rows[] = {
	{ .section = "System mode",
	  .name = "all-cpus", .letter = 'a', OPTION(SWITCH, general_options.all_cpus),
	  .help = "Record who runs on each CPU, until the program ends or, without one, until "
		  "SIGINT." },
	{ .name = "all-cpus-sampling", .letter = 'A', OPTION(SWITCH, with_samples),
	  .help = "The same, with samples." },
	{ .name = "cgroup", OPTION(STRING, general_options.cgroup), .value_name = "NAME",
	  .help = "Record on the CPUs only the tasks of this cgroup. Implies -a." },
};
/* clang-format on */

const struct option_group system_options = { OPTION_ROWS(rows), .finish = imply_system_mode };
