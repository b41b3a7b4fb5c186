/* Splits an ldmsd file into commands: a verb, then attributes of the form key=value. */
#pragma once

#include "base/memory.h"

struct ldmsd_word {
	char *key;
	char *value; /**< Without its quotes. NULL if there is no equals sign. */
	size_t line;
};

struct ldmsd_command {
	ARRAY(struct ldmsd_word) words;
	size_t open_quote_line; /**< 0 if all quotes are closed. */
};

struct ldmsd_cursor {
	const char *at;
	size_t line;
};

/** Replaces @p command, which starts as all zeros. @return false, with it empty, at the end. */
bool ldmsd_next_command(struct ldmsd_cursor *cursor, struct ldmsd_command *command);
void ldmsd_command_deinit(struct ldmsd_command *command);
