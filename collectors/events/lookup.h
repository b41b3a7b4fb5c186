/* The places that event names come from. Private to this folder. */
#pragma once

#include <stdarg.h>

#include "collectors/events/event.h"

struct lookup {
	const char *pmu_folder; /**< The folder of PMUs. */
	struct event *event;
	char *error; /**< Why a name that was recognized cannot be used. */
};

/** Keeps the first error. @return true, as the name was recognized. */
PRINTF_LIKE(2) static inline bool lookup_fail(struct lookup *lookup, const char *format, ...)
{
	char text[1024];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	if (!lookup->error)
		lookup->error = xstrdup(text);
	return true;
}

/* Each _find returns false for a name that is not its own. Each _names appends what it knows. */

void generic_names(string_list *names);
/** Only the type and the config of a generic or raw name, whatever the machine. */
bool generic_encode(const char *name, struct event_encoding *ret);

bool sysfs_find(struct lookup *lookup, const char *name);
/** @param bare Without "pmu/" and "/" around them. */
void sysfs_names(const char *pmu_folder, bool bare, string_list *names);
/** Adds the encoding once for each kind of core, or as it is where all are alike. */
void sysfs_add_for_cores(struct lookup *lookup, struct event_encoding encoding);
/** Adds the encoding with the CPUs of the PMU that has its type. */
void sysfs_add_by_type(struct lookup *lookup, struct event_encoding encoding);

bool libpfm_find(struct lookup *lookup, const char *name);
/** @param bare Without "pmu::" before them. */
void libpfm_names(bool bare, string_list *names);

bool preset_find(struct lookup *lookup, const char *name);
void preset_names(string_list *names);
