/* The system counters' settings, from the options, an ldmsd file and a JSON file. */
#pragma once

#include "base/memory.h"
#include "collectors/system_counters/options.h"

#define MAX_SYSTEM_EVENTS 255

struct named_event {
	char *name;
	char *origin; /**< For messages: an option, or a file and its line. */
};

struct system_config {
	ARRAY(struct named_event) events;
	char *producer, *instance, *schema;
	uint64_t component_id, interval_ns;
	int64_t offset_ns;
	bool cumulative, auto_pause;
	char *json_path;
	string_list warnings; /**< About what has no effect. */
	char *error;	      /**< The first, once a function here has returned false. */
};

/** A file wins over an option. Call system_config_deinit() after a failure too. */
bool system_config_init(struct system_config *config, const struct system_counters_settings *given);
void system_config_deinit(struct system_config *config);

/* For the readers of the files. */

struct config_place {
	const char *file; /**< Or an option's name. */
	size_t line;	  /**< 0 for the whole file. */
};

/** @return false. */
bool config_fail(struct system_config *config, struct config_place place, const char *format, ...)
	PRINTF_LIKE(3);
/** @param kind What @p name is, such as "key". */
void config_warn_unused(struct system_config *config, struct config_place place, const char *kind,
			const char *name);
bool config_add_event(struct system_config *config, struct config_place place, const char *name);
void config_set_text(char **field, const char *text);

/**
 * The file as UTF-8, without a byte order mark and with plain line ends and spaces.
 *
 * @return NULL after config_fail(). The caller frees it.
 */
char *config_read_text(struct system_config *config, const char *path);
size_t config_line_at(const char *text, const char *position);

bool config_read_json(struct system_config *config, const char *path);
bool config_read_ldmsd(struct system_config *config, const char *path);
