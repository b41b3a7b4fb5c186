#include "collectors/system_counters/options.h"

struct system_counters_settings system_counters_settings;

/* clang-format off */
const struct option_row system_counters_options[] = {
	{ .section = "System counters",
	  .name = "system-event", OPTION(LIST, system_counters_settings.events),
	  .value_name = "EVENT",
	  .help = "Count this event on every CPU. Repeatable." },
	{ .name = "system-config", OPTION(STRING, system_counters_settings.config),
	  .value_name = "FILE",
	  .help = "Take events and the schema from the JSON file of LDMS's syspapi sampler." },
	{ .name = "system-ldms-config", OPTION(STRING, system_counters_settings.ldms_config),
	  .value_name = "FILE",
	  .help = "Take all these settings from that sampler's lines in an ldmsd file." },
	{ .name = "system-interval", OPTION(DURATION, system_counters_settings.interval_ns),
	  .value_name = "US", .min = 1, .initial = "1000000",
	  .help = "Read them at the multiples of this time on the wall clock." },
	{ .name = "system-offset", OPTION(DURATION, system_counters_settings.offset_ns),
	  .value_name = "US", .is_signed = true,
	  .help = "Read them so much later, or earlier if negative." },
	{ .name = "system-cumulative", OPTION(SWITCH, system_counters_settings.cumulative),
	  .help = "Record totals in place of differences." },
	{ .name = "system-auto-pause", OPTION(SWITCH, system_counters_settings.auto_pause),
	  .initial = "on", .shows_no = true,
	  .help = "Release them while another run on this node counts hardware events for its "
		  "threads." },
	{ .name = "system-producer", OPTION(STRING, system_counters_settings.producer),
	  .value_name = "NAME",
	  .help = "A label stored with them. Default: the host's name." },
	{ .name = "system-instance", OPTION(STRING, system_counters_settings.instance),
	  .value_name = "NAME",
	  .help = "Another label. Default: HOST/syspapi." },
	{ .name = "system-schema", OPTION(STRING, system_counters_settings.schema),
	  .value_name = "NAME",
	  .help = "Another label. Default: syspapi_sampler." },
	{ .name = "system-component-id", OPTION(NUMBER, system_counters_settings.component_id),
	  .value_name = "N", .max = UINT64_MAX, .initial = "0",
	  .help = "Another label." },
	{ 0 },
};
