#include "collectors/perf/options.h"

static bool with_samples;

static void imply_system_mode(void)
{
	if (with_samples || run_options.cgroup)
		run_options.all_cpus = true;
	struct perf_settings *perf = &perf_settings;
	bool asked = with_samples || perf->event || perf->count || perf->frequency;
	if (run_options.all_cpus && perf->sampling == CHOICE_DEFAULT)
		perf->sampling = asked ? CHOICE_ON : CHOICE_OFF;
}

/* clang-format off */
const struct option_row system_options[] = {
	{ .section = "System mode",
	  .name = "all-cpus", .letter = 'a', OPTION(SWITCH, run_options.all_cpus),
	  .finish = imply_system_mode,
	  .help = "Record who runs on each CPU, until the program ends or, without one, until "
		  "SIGINT." },
	{ .name = "all-cpus-sampling", .letter = 'A', OPTION(SWITCH, with_samples),
	  .help = "The same, with samples." },
	{ .name = "cgroup", OPTION(STRING, run_options.cgroup), .value_name = "NAME",
	  .help = "Record on the CPUs only the tasks of this cgroup. Implies -a." },
	{ 0 },
};
