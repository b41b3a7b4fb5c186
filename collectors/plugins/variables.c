#include "collectors/plugins/variables.h"

#include <ctype.h>

#include "base/log.h"

#define MAX_PLUGINS 64

static const char *variable(const char *name, const char *suffix)
{
	static const char *const prefixes[] = { "LO2S", "SCOREP" };
	for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
		AUTO_FREE char *whole = xasprintf("%s_METRIC_%s%s", prefixes[i], name, suffix);
		const char *value = getenv(whole);
		if (value && *value)
			return value;
	}
	return NULL;
}

/** Spaces after an item stay: they mean something to some plugins. */
static void split(const char *text, string_list *list)
{
	const char *chosen = variable("PLUGINS_SEP", "");
	while (*text) {
		size_t length = strcspn(text, chosen ? chosen : ",");
		size_t start = min_u64(strspn(text, " \t\r\n"), length), end = length;
		while (end > start && strchr("\r\n", text[end - 1]))
			end--;
		if (end > start)
			array_append(list, xmemdup(text + start, end - start));
		text += text[length] ? length + 1 : length;
	}
}

static bool add_name(const char *written, string_list *names)
{
	AUTO_FREE char *name = trimmed(written, strlen(written));
	for (const char *letter = name; *letter; letter++) {
		if (!isalnum((unsigned char)*letter) && *letter != '_')
			return log_fail("'%s' is no name of a metric plugin; for libNAME.so give "
					"NAME, and put its folder into LD_LIBRARY_PATH",
					name);
	}
	array_for_each (other, names)
		if (!strcmp(*other, name))
			return true;
	if (names->count == MAX_PLUGINS)
		return log_fail("there are more than %d metric plugins; choose fewer", MAX_PLUGINS);
	array_append(names, xstrdup(name));
	return true;
}

bool plugin_names(const string_list *given, string_list *ret)
{
	AUTO_STRINGS string_list written = { 0 };
	array_for_each (item, given)
		split(*item, &written);
	bool valid = true;
	for (size_t i = 0; valid && i < written.count; i++)
		valid = add_name(written.items[i], ret);
	return valid;
}

bool plugin_events(const char *plugin, string_list *ret)
{
	static const char *const options[] = { "EVENT",	  "FREQUENCY",	 "LEADER",	   "COUNT",
					       "PLUGINS", "PLUGINS_SEP", "PLUGINS_TIMEOUT" };
	AUTO_FREE char *name = xstrdup(plugin);
	for (char *letter = name; *letter; letter++)
		*letter = (char)toupper((unsigned char)*letter);
	bool is_option = false;
	for (size_t i = 0; i < COUNT_OF(options); i++)
		is_option |= !strcmp(name, options[i]);
	const char *events = is_option ? NULL : variable(name, "");
	if (!events)
		events = variable(name, "_PLUGIN");
	if (events)
		split(events, ret);
	if (!ret->count)
		log_error("the metric plugin '%s' has no events; list them in LO2S_METRIC_%s%s",
			  plugin, name, is_option ? "_PLUGIN" : "");
	return ret->count;
}
