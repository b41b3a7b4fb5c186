#include "collectors/system_counters/config.h"

#include <stdarg.h>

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

void system_config_deinit(struct system_config *config)
{
	array_for_each (event, &config->events) {
		free(event->name);
		free(event->origin);
	}
	array_free(&config->events);
	string_list_free(&config->warnings);
	free(config->producer);
	free(config->instance);
	free(config->schema);
	free(config->json_path);
	free(config->error);
}
