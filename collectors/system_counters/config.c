#include "collectors/system_counters/config.h"

#include <inttypes.h>
#include <stdarg.h>
#include <sys/utsname.h>

#include "options/option_text.h"

#define MAX_WARNINGS 64

static char *describe(struct config_place place)
{
	return place.line ? xasprintf("%s, line %zu", place.file, place.line) : xstrdup(place.file);
}

bool config_fail(struct system_config *config, struct config_place place, const char *format, ...)
{
	char cause[KIB];
	va_list values;
	va_start(values, format);
	vsnprintf(cause, sizeof(cause), format, values);
	va_end(values);
	AUTO_FREE char *where = describe(place);
	if (!config->error)
		config->error = xasprintf("%s: %s", where, cause);
	return false;
}

void config_warn_unused(struct system_config *config, struct config_place place, const char *kind,
			const char *name)
{
	if (config->warnings.count == MAX_WARNINGS)
		return;
	AUTO_FREE char *cause = xasprintf(": the %s '%.80s' has no effect in lo2s", kind, name);
	array_for_each (warning, &config->warnings)
		if (strstr(*warning, cause))
			return;
	AUTO_FREE char *where = describe(place);
	array_append(&config->warnings, xasprintf("%s%s", where, cause));
}

void config_set_text(char **field, const char *text)
{
	free(*field);
	*field = trimmed(text, strlen(text));
}

bool config_add_event(struct system_config *config, struct config_place place, const char *name)
{
	AUTO_FREE char *bare = trimmed(name, strlen(name));
	if (!*bare)
		return config_fail(config, place, "an event has no name; remove it");
	array_for_each (event, &config->events)
		if (!strcasecmp(event->name, bare))
			return config_fail(config, place,
					   "the event '%s' is named twice, also by %s; remove one",
					   bare, event->origin);
	if (config->events.count == MAX_SYSTEM_EVENTS)
		return config_fail(config, place, "there are more than %d events; remove some",
				   MAX_SYSTEM_EVENTS);
	array_append(&config->events, (struct named_event){ xstrdup(bare), describe(place) });
	return true;
}

/** The JSON file's events come first, though only the ldmsd file may have told its name. */
static bool prepend_json(struct system_config *config)
{
	struct system_config rest = { .events = config->events };
	memset(&config->events, 0, sizeof(config->events));
	bool valid = config_read_json(config, config->json_path);
	array_for_each (event, &rest.events)
		valid = valid && config_add_event(config, (struct config_place){ event->origin, 0 },
						  event->name);
	system_config_deinit(&rest);
	return valid;
}

static bool check_whole(struct system_config *config, const struct system_counter_settings *given)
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

bool system_config_init(struct system_config *config, const struct system_counter_settings *given)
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
	return (!config->json_path || prepend_json(config)) && check_whole(config, given);
}

void system_config_deinit(struct system_config *config)
{
	array_for_each (event, &config->events) {
		free(event->name);
		free(event->origin);
	}
	array_free(&config->events);
	array_for_each (warning, &config->warnings)
		free(*warning);
	array_free(&config->warnings);
	free(config->producer);
	free(config->instance);
	free(config->schema);
	free(config->json_path);
	free(config->error);
}
