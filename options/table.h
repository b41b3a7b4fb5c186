/*
 * The one table of options, behind the flags, the variables and --help. A new option is a field of
 * struct options and a row in table.c.
 */
#pragma once

#include "options/options.h"

enum option_type {
	OPTION_QUESTION, /**< Prints an answer and ends the command. Has no variable. */
	OPTION_ACTION,	 /**< Stores the row's action. Has no variable. */
	OPTION_SWITCH,	 /**< bool */
	OPTION_CHOICE,	 /**< enum choice */
	OPTION_COUNTER,	 /**< uint64_t that each use raises by one. */
	OPTION_NUMBER,	 /**< An integer from min to max. */
	OPTION_DURATION, /**< uint64_t nanoseconds, at least min. */
	OPTION_STRING,	 /**< const char * */
	OPTION_KEYWORD,	 /**< An integer, enum or bool, chosen by name. */
	OPTION_KEYWORDS, /**< uint32_t with a bit for each keyword that is chosen. */
	OPTION_LIST,	 /**< struct option_list */
};

struct keyword {
	const char *name;
	int value;
};

struct option_row {
	const char *section; /**< On the first row under a heading. */
	const char *name;
	char letter;
	enum option_type type;
	size_t offset, size; /**< Of the field in struct options. Rows may share one. */
	const char *value_name;
	const char *initial; /**< The default, as a user would write it. */
	const char *help;

	void (*answer)(void);
	enum options_action action;
	uint64_t min, max;
	uint64_t (*round)(uint64_t number);
	uint64_t unit_ns;		/**< Of a duration given without a unit. */
	bool is_signed;			/**< A duration that is an int64_t. */
	const struct keyword *keywords; /**< Ends with a NULL name. */

	/** An option that decides the same thing: as a flag, it overrules this one's variable. */
	const char *rival;
	bool excludes_rival;  /**< Giving both is an error. */
	bool shows_no;	      /**< Every switch has a --no- form; --help shows this one's. */
	const char *unneeded; /**< Why the option has no effect. */
};

extern struct option_table {
	const struct option_row *items;
	size_t count;
} option_table;

static inline bool option_is_switch(const struct option_row *row)
{
	return row->type == OPTION_SWITCH || row->type == OPTION_CHOICE;
}

static inline bool option_has_variable(const struct option_row *row)
{
	return row->type != OPTION_QUESTION && row->type != OPTION_ACTION;
}

/** @return What --help and the man page say about the option. The caller frees it. */
char *option_description(const struct option_row *row);
void print_help(void);
void print_version(void);
void print_settings(const struct options *options);
