/* Takes the syspapi sampler's settings from an ldmsd file, and passes over all else. */
#include <errno.h>
#include <sys/utsname.h>

#include "base/utf8.h"
#include "collectors/system_counters/config.h"
#include "collectors/system_counters/ldmsd_syntax.h"
#include "options/option_text.h"

#define SAMPLER "syspapi_sampler"
#define MAX_VALUE_BYTES (64 * KIB)
#define MAX_EXPANSIONS 256
#define MAX_VARIABLES 1024
#define MAX_TIME_NS 3e17

struct reader {
	struct system_config *config;
	struct config_place place;
	char *sampler; /**< Its name in this file, which a load command may choose. */
	bool is_configured;
	bool follows_sampler;		/**< The last command was about it. */
	struct ldmsd_command variables; /**< From env commands; expanded only where used. */
};

#define FAIL(reader, ...) config_fail((reader)->config, (reader)->place, __VA_ARGS__)

/** @param name That of a variable, or a command in brackets. @return NULL if it has no value. */
static char *look_up(const struct reader *reader, const char *name)
{
	for (size_t i = reader->variables.words.count; i-- > 0;)
		if (!strcmp(reader->variables.words.items[i].key, name))
			return xstrdup(reader->variables.words.items[i].value);
	const char *value = getenv(name);
	if (value)
		return xstrdup(value);
	struct utsname host = { 0 };
	uname(&host);
	if (!strcmp(name, "(hostname -s)"))
		return xmemdup(host.nodename, strcspn(host.nodename, "."));
	return strcmp(name, "HOSTNAME") && strcmp(name, "(hostname)") ? NULL
								      : xstrdup(host.nodename);
}

static bool expand(struct reader *reader, char **text)
{
	for (int count = 0; count < MAX_EXPANSIONS && strlen(*text) <= MAX_VALUE_BYTES; count++) {
		const char *start = strchr(*text, '$');
		while (start && start[1] != '{' && start[1] != '(')
			start = strchr(start + 1, '$');
		if (!start)
			return true;
		bool is_command = start[1] == '(';
		const char *end = strchr(start, is_command ? ')' : '}');
		if (!end)
			return FAIL(reader, "'%.40s' lacks its closing bracket", start);
		AUTO_FREE char *name = is_command ? xmemdup(start + 1, (size_t)(end - start))
						  : xmemdup(start + 2, (size_t)(end - start - 2));
		AUTO_FREE char *value = look_up(reader, name);
		if (!value && is_command)
			return FAIL(reader, "lo2s runs no command such as $%s; write its result",
				    name);
		if (!value)
			return FAIL(reader, "the variable %s is not set; export it", name);
		AUTO_FREE char *before = *text;
		*text = xasprintf("%.*s%s%s", (int)(start - before), before, value, end + 1);
	}
	return FAIL(reader, "a value is longer than %zu KiB, or its variables refer to themselves",
		    MAX_VALUE_BYTES / KIB);
}

static bool read_time(struct reader *reader, const char *key, const char *text, int64_t *ret)
{
	char *end;
	double number = strtod(text, &end);
	double ns = number * (double)time_unit_ns(end + strspn(end, " "), NS_PER_US);
	if (end == text || !time_unit_ns(end + strspn(end, " "), 1) ||
	    !(ns > -MAX_TIME_NS && ns < MAX_TIME_NS) || (ns <= 0 && !strcmp(key, "interval")))
		return FAIL(reader, "%s cannot be '%s'; give microseconds, or a time like 100ms",
			    key, text);
	*ret = (int64_t)(ns + (ns < 0 ? -0.5 : 0.5));
	return true;
}

static bool read_switch(struct reader *reader, const char *key, const char *text, bool *ret)
{
	if (!is_switch_word(text, ret))
		return FAIL(reader, "%s cannot be '%s'; give 1 or 0", key, text);
	return true;
}

static bool read_component_id(struct reader *reader, const char *text)
{
	char *end;
	errno = 0;
	reader->config->component_id = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	if (*end || errno || *text == '-')
		return FAIL(reader, "component_id cannot be '%s'; give a whole number", text);
	return true;
}

static bool read_events(struct reader *reader, const char *text)
{
	AUTO_STRINGS string_list names = { 0 };
	split_list(&names, text);
	array_for_each (name, &names)
		if (!config_add_event(reader->config, reader->place, *name))
			return false;
	return true;
}

/** A file that travels with the ldmsd file is found beside it. */
static void set_json_path(struct reader *reader, const char *path)
{
	const char *file = reader->place.file, *slash = strrchr(file, '/');
	int folder = slash && *path != '/' && access(path, F_OK) ? (int)(slash + 1 - file) : 0;
	AUTO_FREE char *whole = xasprintf("%.*s%s", folder, file, path);
	config_set_text(&reader->config->json_path, whole);
}

static bool apply(struct reader *reader, const char *key, const char *value)
{
	struct system_config *config = reader->config;
	if (!strcmp(key, "events"))
		return read_events(reader, value);
	if (!strcmp(key, "interval"))
		return read_time(reader, key, value, (int64_t *)&config->interval_ns);
	if (!strcmp(key, "offset"))
		return read_time(reader, key, value, &config->offset_ns);
	if (!strcmp(key, "cumulative"))
		return read_switch(reader, key, value, &config->cumulative);
	if (!strcmp(key, "auto_pause"))
		return read_switch(reader, key, value, &config->auto_pause);
	if (!strcmp(key, "component_id"))
		return read_component_id(reader, value);
	if (!strcmp(key, "cfg_file"))
		set_json_path(reader, value);
	else if (!strcmp(key, "producer"))
		config_set_text(&config->producer, value);
	else if (!strcmp(key, "instance"))
		config_set_text(&config->instance, value);
	else
		config_set_text(&config->schema, value);
	return true;
}

static bool is_utf8(const char *text)
{
	uint32_t code;
	for (size_t length; *text; text += length)
		if (!(length = utf8_decode(text, &code)))
			return false;
	return true;
}

static bool read_attribute(struct reader *reader, const struct ldmsd_word *word)
{
	static const char *const keys[] = { "events",	"cfg_file",    "cumulative", "auto_pause",
					    "producer", "instance",    "schema",     "interval",
					    "offset",	"component_id" };
	reader->place.line = word->line;
	if (!word->value)
		return FAIL(reader,
			    "'%s' is not of the form key=value; put quotes around a value "
			    "with spaces",
			    word->key);
	if (!strcasecmp(word->key, "name"))
		return true;
	/* The daemon has many keys of its own, such as uid and job_set. */
	const char *key = nearest_name(word->key, keys, COUNT_OF(keys));
	if (!key) {
		config_warn_unused(reader->config, reader->place, "key", word->key);
		return true;
	}
	if (strcasecmp(key, word->key))
		return FAIL(reader, "unknown key '%s'; did you mean %s?", word->key, key);
	AUTO_FREE char *expanded = xstrdup(word->value);
	if (!expand(reader, &expanded))
		return false;
	AUTO_FREE char *value = trimmed(expanded, strlen(expanded));
	if (!*value)
		return FAIL(reader, "%s has no value; give one, or remove it", key);
	if (!is_utf8(value))
		return FAIL(reader, "the value of %s is not UTF-8; save the file as UTF-8", key);
	return apply(reader, key, value);
}

/** Expanded as far as possible: another sampler's variables need not be set. */
static char *attribute(const struct reader *reader, const struct ldmsd_command *command,
		       const char *key)
{
	char *value = xstrdup("");
	array_for_each (word, &command->words)
		if (word->value && !strcasecmp(word->key, key))
			config_set_text(&value, word->value);
	struct system_config unheard = { 0 };
	struct reader quiet = *reader;
	quiet.config = &unheard;
	expand(&quiet, &value);
	system_config_deinit(&unheard);
	return value;
}

static bool define_variables(struct reader *reader, const struct ldmsd_command *command)
{
	array_for_each (word, &command->words)
		if (word->value)
			array_append(&reader->variables.words,
				     (struct ldmsd_word){ xstrdup(word->key), xstrdup(word->value),
							  word->line });
	if (reader->variables.words.count > MAX_VARIABLES)
		return FAIL(reader, "there are more than %d variables; remove some", MAX_VARIABLES);
	return true;
}

static bool read_command(struct reader *reader, const struct ldmsd_command *command)
{
	static const char *const verbs[] = { "config", "start", "stop", "load", "term" };
	const struct ldmsd_word *verb = command->words.items;
	reader->place.line = verb->line;
	if (verb->value && reader->follows_sampler)
		return FAIL(reader, "'%s=' belongs to no command; end the line before it with \\",
			    verb->key);
	AUTO_FREE char *name = attribute(reader, command, "name");
	AUTO_FREE char *plugin = attribute(reader, command, "plugin");
	if (!strcasecmp(verb->key, "load") && !strcasecmp(plugin, SAMPLER)) {
		if (reader->sampler)
			return FAIL(reader, "this loads a second " SAMPLER "; keep one");
		reader->sampler = xstrdup(name);
	}
	reader->follows_sampler = !strcasecmp(name, reader->sampler ? reader->sampler : SAMPLER);
	if (!strcasecmp(verb->key, "env"))
		return define_variables(reader, command);
	const char *meant = nearest_name(verb->key, verbs, COUNT_OF(verbs));
	bool configures = meant == verbs[0];
	if (!configures && meant != verbs[1])
		return true;
	if (!reader->follows_sampler) {
		config_warn_unused(reader->config, reader->place, "sampler", name);
		return true;
	}
	if (strcasecmp(verb->key, meant))
		return FAIL(reader, "unknown command '%s'; did you mean %s?", verb->key, meant);
	if (command->open_quote_line) {
		reader->place.line = command->open_quote_line;
		return FAIL(reader, "a quote is not closed; close it on this line");
	}
	reader->is_configured |= configures;
	for (size_t i = 1; i < command->words.count; i++)
		if (!read_attribute(reader, &command->words.items[i]))
			return false;
	return true;
}

bool config_read_ldmsd(struct system_config *config, const char *path)
{
	AUTO_FREE char *text = config_read_text(config, path);
	struct reader reader = { .config = config, .place = { path, 0 } };
	struct ldmsd_cursor cursor = { text, 1 };
	struct ldmsd_command command = { 0 };
	bool valid = text;
	while (valid && ldmsd_next_command(&cursor, &command))
		valid = read_command(&reader, &command);
	reader.place.line = 0;
	if (valid && !reader.is_configured)
		valid = FAIL(&reader,
			     "it has no line 'config name=%s ...'; add one, or give a JSON "
			     "file with --system-config",
			     reader.sampler ? reader.sampler : SAMPLER);
	ldmsd_command_deinit(&command);
	ldmsd_command_deinit(&reader.variables);
	free(reader.sampler);
	return valid;
}
