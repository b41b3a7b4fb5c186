/* PAPI's presets. PAPI only names the native event; libpfm4 encodes it, and the kernel counts. */
#include "collectors/events/lookup.h"

static bool looks_like_preset(const char *name)
{
	return !strncasecmp(name, "PAPI_", strlen("PAPI_"));
}

#if HAVE_PAPI
#include <papi.h>

#include "base/lazy_library.h"

static char file[32];
LAZY_LIBRARY(papi, file, PAPI_library_init, PAPI_enum_event, PAPI_get_event_info);

/** @return NULL, or why there are no presets. */
static const char *load(void)
{
	static int version;
	snprintf(file, sizeof(file), "libpapi.so.%d.%d", PAPI_VERSION_MAJOR(PAPI_VERSION),
		 PAPI_VERSION_MINOR(PAPI_VERSION));
	if (!lazy_library_load(&papi_library))
		return papi_library.failure;
	if (!version)
		version = papi.PAPI_library_init(PAPI_VER_CURRENT);
	return version == PAPI_VER_CURRENT ? NULL : "it fails to start on this machine";
}

/** Start with a code of 0. @return false after the last preset. */
static bool next_preset(int *code, PAPI_event_info_t *ret)
{
	int step = *code ? PAPI_ENUM_EVENTS : PAPI_ENUM_FIRST;
	*code |= PAPI_PRESET_MASK;
	for (; papi.PAPI_enum_event(code, step) == PAPI_OK; step = PAPI_ENUM_EVENTS)
		if (papi.PAPI_get_event_info(*code, ret) == PAPI_OK)
			return true;
	return false;
}

static bool refuse_derived(struct lookup *lookup, const PAPI_event_info_t *preset)
{
	AUTO_FREE char *parts = NULL;
	for (size_t i = 0; i < min_u64(preset->count, COUNT_OF(preset->name)); i++)
		append_text(&parts, ", ", preset->name[i]);
	return lookup_fail(lookup, "PAPI derives it from other events; count those: %s", parts);
}

bool preset_find(struct lookup *lookup, const char *name)
{
	if (!looks_like_preset(name))
		return false;
	const char *failure = load();
	if (failure)
		return lookup_fail(lookup, "PAPI is unavailable (%s); use one of perf's names",
				   failure);
	PAPI_event_info_t preset;
	for (int code = 0; next_preset(&code, &preset);) {
		if (strcasecmp(name, preset.symbol))
			continue;
		if (!preset.count)
			return lookup_fail(lookup, "PAPI has no event for it on this machine; "
						   "lo2s-run --list-events shows what there is");
		if (preset.count > 1 || strcmp(preset.derived, "NOT_DERIVED"))
			return refuse_derived(lookup, &preset);
		if (libpfm_find(lookup, preset.name[0]))
			return true;
		return lookup_fail(lookup, "libpfm4 does not know PAPI's '%s'; give its raw code",
				   preset.name[0]);
	}
	return false;
}

void preset_names(string_list *names)
{
	if (load())
		return;
	PAPI_event_info_t preset;
	for (int code = 0; next_preset(&code, &preset);)
		array_append(names, xstrdup(preset.symbol));
}
#else
bool preset_find(struct lookup *lookup, const char *name)
{
	if (!looks_like_preset(name))
		return false;
	return lookup_fail(lookup, "install libpapi-dev and libpfm4-dev, then build lo2s again");
}

void preset_names(string_list *names)
{
	(void)names;
}
#endif
