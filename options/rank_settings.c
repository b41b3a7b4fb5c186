#include "options/rank_settings.h"

#include <ctype.h>

#include "base/strings.h"

/* The word is FOLDER,VARIABLE...,--,FLAG... */
#define SEPARATOR ","
#define END_OF_VARIABLES "--"
/** Two hexadecimal digits follow it. srun's --multi-prog gives the usual % a meaning. */
#define ESCAPE '+'

static void add_item(char **word, const char *text)
{
	AUTO_FREE char *item = xcalloc(strlen(text) + 1, sizeof("+00"));
	for (char *end = item; *text; text++) {
		unsigned char letter = (unsigned char)*text;
		if (isalnum(letter) || strchr("/._-=", letter))
			*end++ = *text;
		else
			end += sprintf(end, "%c%02x", ESCAPE, letter);
	}
	append_text(word, SEPARATOR, item);
}

char *rank_settings_pack(const char *job_folder, char *const *flags, char *const *end)
{
	char *word = NULL;
	add_item(&word, job_folder);
	for (char **variable = environ; variable && *variable; variable++) {
		if (starts_with(*variable, "LO2S_") &&
		    !starts_with(*variable, SESSION_VARIABLE "="))
			add_item(&word, *variable);
	}
	add_item(&word, END_OF_VARIABLES);
	for (; flags < end; flags++)
		add_item(&word, *flags);
	return word;
}

static void unescape(char *text)
{
	char *end = text;
	for (; *text; text++) {
		if (*text == ESCAPE && isxdigit((unsigned char)text[1]) &&
		    isxdigit((unsigned char)text[2])) {
			*end++ = (char)strtol((char[]){ text[1], text[2], '\0' }, NULL, 16);
			text += 2;
		} else {
			*end++ = *text;
		}
	}
	*end = '\0';
}

string_list rank_settings_unpack(const char *word)
{
	string_list items = { 0 };
	AUTO_FREE char *copy = xstrdup(word);
	bool has_all_variables = false;
	for (char *rest = copy, *item; (item = strsep(&rest, SEPARATOR));) {
		unescape(item);
		if (!items.count || has_all_variables) {
			array_append(&items, xstrdup(item));
		} else if (!strcmp(item, END_OF_VARIABLES)) {
			has_all_variables = true;
		} else {
			const char *name = strsep(&item, "=");
			setenv(name, item ? item : "", false);
		}
	}
	if (!has_all_variables)
		string_list_free(&items);
	return items;
}
