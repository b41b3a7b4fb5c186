#include "collectors/collector.h"

extern const struct collector perf_collector, accelerators_collector, nec_collector,
	system_collector, bpf_io_collector, tracepoints_collector, syscalls_collector,
	block_io_collector, system_counters_collector, energy_collector, sensors_collector,
	x86_adapt_collector, plugins_collector;

const struct collector **list_collectors(bool only_wanted)
{
	const struct options *options = &run_options;
	const struct system_counters_settings *counters = &system_counters_settings;
	/* They start in this order, and --check lists them in it. */
	const struct {
		const struct collector *collector;
		bool is_wanted;
	} all[] = {
		{ &perf_collector, true },
		{ &accelerators_collector, true },
		{ &nec_collector, accelerator_is_chosen(ACCELERATOR_NEC) },
		{ &system_collector, options->all_cpus },
		{ &bpf_io_collector, options->posix_io },
		{ &tracepoints_collector, options->tracepoints.count },
		{ &syscalls_collector, options->syscalls.count },
		{ &block_io_collector, options->block_io },
		{ &system_counters_collector,
		  counters->events.count || counters->config || counters->ldms_config },
		{ &energy_collector, options->energy },
		{ &sensors_collector, options->sensors },
		{ &x86_adapt_collector, options->knobs.count },
		{ &plugins_collector, options->plugins.count },
	};
	ARRAY(const struct collector *) list = { 0 };
	for (size_t i = 0; i < COUNT_OF(all); i++)
		if (all[i].is_wanted || !only_wanted)
			array_append(&list, all[i].collector);
	array_append(&list, NULL);
	return list.items;
}
