#include "collectors/system_counters/ldmsd_syntax.h"

#define BLANKS " \t\f\v"

static void skip_line(struct ldmsd_cursor *cursor)
{
	cursor->at = strchrnul(cursor->at, '\n');
	if (*cursor->at) {
		cursor->at++;
		cursor->line++;
	}
}

/** Passes a backslash that ends its line, and the comment lines after it. */
static bool skip_continuation(struct ldmsd_cursor *cursor)
{
	if (*cursor->at != '\\')
		return false;
	const char *next = cursor->at + 1 + strspn(cursor->at + 1, BLANKS);
	if (*next && *next != '\n' && *next != '#')
		return false;
	do {
		skip_line(cursor);
		next = cursor->at + strspn(cursor->at, BLANKS);
	} while (*next == '#');
	return true;
}

static void skip_blanks(struct ldmsd_cursor *cursor)
{
	do
		cursor->at += strspn(cursor->at, BLANKS);
	while (skip_continuation(cursor));
}

static bool ends_command(char letter)
{
	return !letter || letter == '\n' || letter == '#';
}

/** Word processors curl quotes. @return The plain quote that is here, or 0. */
static char quote_at(const char *text, size_t *length_ret)
{
	bool is_curled =
		!strncmp(text, "\xe2\x80", 2) && text[2] && strchr("\x98\x99\x9c\x9d", text[2]);
	*length_ret = is_curled ? 3 : 1;
	if (is_curled)
		return (unsigned char)text[2] < 0x9c ? '\'' : '"';
	return *text == '"' || *text == '\'' ? *text : '\0';
}

/** Reads up to one of @p stops that is neither in quotes nor in $(...). */
static char *take_text(struct ldmsd_cursor *cursor, struct ldmsd_command *command,
		       const char *stops)
{
	ARRAY(char) text = { 0 };
	char open = '\0';
	bool in_brackets = false;
	while (*cursor->at && *cursor->at != '\n') {
		if (skip_continuation(cursor))
			continue;
		if (!open && !in_brackets && strchr(stops, *cursor->at))
			break;
		size_t length;
		char quote = quote_at(cursor->at, &length);
		if (quote && (!open || quote == open)) {
			open = open ? '\0' : quote;
			cursor->at += length;
			continue;
		}
		in_brackets = !strncmp(cursor->at, "$(", 2) || (in_brackets && *cursor->at != ')');
		array_append(&text, *cursor->at++);
	}
	if (open)
		command->open_quote_line = cursor->line;
	array_append(&text, '\0');
	return text.items;
}

static bool starts_attribute(const char *text)
{
	text += strcspn(text, BLANKS "\n=/:,\"'");
	return text[strspn(text, BLANKS)] == '=';
}

/** Blanks may follow the equals sign, and surround the commas of a list. */
static char *take_value(struct ldmsd_cursor *cursor, struct ldmsd_command *command)
{
	char *value = take_text(cursor, command, BLANKS);
	for (size_t length = strlen(value);;) {
		skip_blanks(cursor);
		bool goes_on = !length || value[length - 1] == ',' || *cursor->at == ',';
		if (!goes_on || ends_command(*cursor->at) || starts_attribute(cursor->at))
			return value;
		AUTO_FREE char *more = take_text(cursor, command, BLANKS);
		size_t added = strlen(more);
		value = xreallocarray(value, length + added + 1, 1);
		memcpy(value + length, more, added + 1);
		length += added;
	}
}

bool ldmsd_next_command(struct ldmsd_cursor *cursor, struct ldmsd_command *command)
{
	ldmsd_command_deinit(command);
	while (*cursor->at && !command->words.count) {
		for (skip_blanks(cursor); !ends_command(*cursor->at); skip_blanks(cursor)) {
			struct ldmsd_word word = { .line = cursor->line };
			word.key = take_text(cursor, command, BLANKS "=");
			skip_blanks(cursor);
			if (*cursor->at == '=') {
				cursor->at++;
				word.value = take_value(cursor, command);
			}
			array_append(&command->words, word);
		}
		skip_line(cursor);
	}
	return command->words.count;
}

void ldmsd_command_deinit(struct ldmsd_command *command)
{
	array_for_each (word, &command->words) {
		free(word->key);
		free(word->value);
	}
	array_free(&command->words);
	command->open_quote_line = 0;
}
