/* Puts the settings together from the options and the files. */
#include <inttypes.h>
#include <sys/utsname.h>

#include "collectors/system_counters/config.h"

/** The JSON file's events come first, though only the ldmsd file may have told its name. */
static bool prepend_json(struct system_config *config)
{
	struct system_config rest = { .events = config->events };
	memset(&config->events, 0, sizeof(config->events));
	bool valid = config_read_json(config, config->json_path);
	array_for_each (event, &rest.events)
		if (valid)
			valid = config_add_event(config, (struct config_place){ event->origin, 0 },
						 event->name);
	system_config_deinit(&rest);
	return valid;
}

static bool check_whole(struct system_config *config, const struct system_counters_settings *given)
{
	struct config_place place = { given->ldms_config ? given->ldms_config : given->config, 0 };
	if (!config->events.count)
		return config_fail(config, place,
				   "it names no event; add one there, or with --system-event");
	place.file = given->ldms_config ? given->ldms_config : "--system-interval";
	if (config->interval_ns < NS_PER_MS)
		return config_fail(config, place,
				   "an interval of %g microseconds is too short; give 1000 or more",
				   (double)config->interval_ns / 1e3);
	place.file = given->ldms_config ? given->ldms_config : "--system-offset";
	if ((uint64_t)imaxabs(config->offset_ns) >= config->interval_ns)
		return config_fail(config, place,
				   "the offset must be shorter than the interval of %" PRIu64
				   " microseconds",
				   config->interval_ns / NS_PER_US);
	return true;
}

bool system_config_init(struct system_config *config, const struct system_counters_settings *given)
{
	struct utsname host = { 0 };
	uname(&host);
	*config = (struct system_config){
		.producer = xstrdup(given->producer ? given->producer : host.nodename),
		.instance = given->instance ? xstrdup(given->instance)
					    : xasprintf("%s/syspapi", host.nodename),
		.schema = xstrdup(given->schema ? given->schema : "syspapi_sampler"),
		.component_id = given->component_id,
		.interval_ns = given->interval_ns,
		.offset_ns = given->offset_ns,
		.cumulative = given->cumulative,
		.auto_pause = given->auto_pause,
		.json_path = given->config ? xstrdup(given->config) : NULL,
	};
	if (given->ldms_config && !config_read_ldmsd(config, given->ldms_config))
		return false;
	array_for_each (name, &given->events)
		if (!config_add_event(config, (struct config_place){ "--system-event", 0 }, *name))
			return false;
	if (config->json_path && !prepend_json(config))
		return false;
	return check_whole(config, given);
}
