/* The sampler's JSON file: {"schema": "...", "events": ["...", ...]}. */
#include "collectors/system_counters/config.h"

#if HAVE_JANSSON
#include <jansson.h>

#include "base/lazy_library.h"
#include "base/nearest.h"
#include "options/option_text.h"

#define MAX_DEPTH 32
#define EXAMPLE "{\"schema\": \"name\", \"events\": [\"PAPI_TOT_INS\"]}"

LAZY_LIBRARY(jansson, "libjansson.so.4", json_loads, json_delete, json_object_iter,
	     json_object_iter_next, json_object_iter_key, json_object_iter_value, json_array_get,
	     json_string_value);

struct reader {
	struct system_config *config;
	const char *path;
	char *text;
	const char *position; /**< Of the last string that was looked for. */
};

static struct config_place place_at(const struct reader *reader, const char *position)
{
	return (struct config_place){ reader->path, config_line_at(reader->text, position) };
}

/** Jansson keeps no positions. For a string with escapes, this gives that of the one before. */
static struct config_place place_of_next(struct reader *reader, const char *string)
{
	AUTO_FREE char *quoted = xasprintf("\"%s\"", string);
	const char *found = strstr(reader->position, quoted);
	if (found)
		reader->position = found + 1;
	return place_at(reader, reader->position);
}

/** @return The end of the comment that starts here, or @p text if none does. */
static char *comment_end(char *text)
{
	if (*text == '#' || !strncmp(text, "//", 2))
		return strchrnul(text, '\n');
	char *end = strncmp(text, "/*", 2) ? NULL : strstr(text + 2, "*/");
	return end ? end + 2 : text;
}

/** @return The closing quote, or else the text's last character. */
static char *string_end(char *at)
{
	for (bool is_escaped = false; at[1];) {
		at++;
		if (*at == '"' && !is_escaped)
			break;
		is_escaped = *at == '\\' && !is_escaped;
	}
	return at;
}

/** Blanks out comments and trailing commas, which leaves all else on its line. */
static bool make_strict(struct reader *reader)
{
	char *comma = NULL;
	int depth = 0;
	for (char *at = reader->text; *at; at++) {
		char *end = comment_end(at);
		if (end == at && !strncmp(at, "/*", 2))
			return config_fail(reader->config, place_at(reader, at),
					   "this comment never ends; close it with */");
		for (char *inside = at; inside < end; inside++)
			*inside = *inside == '\n' ? '\n' : ' ';
		if (strchr(" \t\n", *at))
			continue;
		bool closes = *at == ']' || *at == '}';
		if (closes && comma)
			*comma = ' ';
		comma = *at == ',' ? at : NULL;
		if (*at == '[' || *at == '{')
			depth++;
		else if (closes)
			depth--;
		if (depth > MAX_DEPTH)
			return config_fail(reader->config, place_at(reader, at),
					   "it nests deeper than %d levels; write it like " EXAMPLE,
					   MAX_DEPTH);
		if (*at == '"')
			at = string_end(at);
	}
	return true;
}

static bool read_events(struct reader *reader, struct config_place place, const json_t *list)
{
	bool are_names = json_is_array(list);
	const json_t *item;
	for (size_t i = 0; are_names && (item = jansson.json_array_get(list, i)); i++) {
		const char *name = jansson.json_string_value(item);
		are_names = name;
		if (name && !config_add_event(reader->config, place_of_next(reader, name), name))
			return false;
	}
	if (are_names)
		return true;
	return config_fail(reader->config, place,
			   "\"events\" must be a list of names, as in " EXAMPLE);
}

static bool read_member(struct reader *reader, const char *written_key, const json_t *value)
{
	static const char *const keys[] = { "events", "schema" };
	AUTO_FREE char *key = trimmed(written_key, strlen(written_key));
	const char *meant = nearest_name(key, keys, COUNT_OF(keys));
	reader->position = reader->text;
	struct config_place place = place_of_next(reader, written_key);
	if (!meant || json_is_null(value)) {
		config_warn_unused(reader->config, place, "key", key);
		return true;
	}
	if (strcasecmp(key, meant))
		return config_fail(reader->config, place,
				   "unknown key \"%s\"; did you mean \"%s\"?", key, meant);
	if (!strcmp(meant, "events"))
		return read_events(reader, place, value);
	if (!json_is_string(value))
		return config_fail(reader->config, place,
				   "\"schema\" must be a name in quotes, as in " EXAMPLE);
	config_set_text(&reader->config->schema, jansson.json_string_value(value));
	return true;
}

bool config_read_json(struct system_config *config, const char *path)
{
	if (!lazy_library_load(&jansson_library))
		return config_fail(config, (struct config_place){ path, 0 },
				   "%s; install Jansson, or name the events with --system-event",
				   jansson_library.failure);
	AUTO_FREE char *text = config_read_text(config, path);
	struct reader reader = { .config = config, .path = path, .text = text, .position = text };
	if (!text || !make_strict(&reader))
		return false;
	json_error_t error;
	json_t *root = jansson.json_loads(text, JSON_REJECT_DUPLICATES, &error);
	if (!root)
		return config_fail(
			config,
			(struct config_place){ path, error.line > 0 ? (size_t)error.line : 1 },
			"%s; write JSON like " EXAMPLE, error.text);
	bool valid = json_is_object(root);
	if (!valid)
		config_fail(config, place_at(&reader, text + strcspn(text, "[")),
			    "this is a list; write an object like " EXAMPLE);
	for (void *member = jansson.json_object_iter(root); valid && member;
	     member = jansson.json_object_iter_next(root, member))
		valid = read_member(&reader, jansson.json_object_iter_key(member),
				    jansson.json_object_iter_value(member));
	jansson.json_delete(root);
	return valid;
}
#else
bool config_read_json(struct system_config *config, const char *path)
{
	return config_fail(config, (struct config_place){ path, 0 },
			   "this build reads no JSON; install libjansson-dev and build lo2s again, "
			   "or name the events with --system-event");
}
#endif
