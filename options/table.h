/*
 * The one table of options, behind the flags, the variables, --help, the man page and completion.
 * It is put together from groups of rows: the general ones, and one for each collector.
 */
#pragma once

#include "options/options.h"

enum option_type {
	OPTION_QUESTION, /**< Prints an answer and ends the command. Has no variable. */
	OPTION_ACTION,	 /**< Chooses the row's action. Has no variable. */
	OPTION_SWITCH,	 /**< bool */
	OPTION_CHOICE,	 /**< enum choice */
	OPTION_COUNTER,	 /**< uint64_t that each use raises by one. */
	OPTION_NUMBER,	 /**< An integer from min to max. */
	OPTION_DURATION, /**< uint64_t nanoseconds, at least min. */
	OPTION_STRING,	 /**< const char * */
	OPTION_KEYWORD,	 /**< An integer, enum or bool, chosen by name. */
	OPTION_KEYWORDS, /**< uint32_t with a bit for each keyword that is chosen. */
	OPTION_LIST,	 /**< string_list */
};

struct keyword {
	const char *name;
	int value;
};

struct option_row {
	const char *section; /**< The heading over this row and those that follow. */
	const char *name;
	char letter;
	enum option_type type;
	void *field; /**< Where the value goes. Rows may share one. */
	size_t size;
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
	const char *alternative;
	bool excludes_alternative; /**< Giving both is an error. */
	bool shows_no;		   /**< Every switch has a --no- form; --help shows this one's. */
	const char *unneeded;	   /**< Why the option has no effect. */
};

#define OPTION(kind, variable)                                                                     \
	.type = OPTION_##kind, .field = &(variable), .size = sizeof(__typeof__(variable))

/** Rows under a heading that an earlier group has used are added to that section. */
struct option_group {
	const struct option_row *rows;
	size_t row_count;
	/** Optional: runs once all values are stored. @return false after printing an error. */
	bool (*finish)(void);
};

#define OPTION_ROWS(array) .rows = (array), .row_count = COUNT_OF(array)

/** The general options that --help lists before the collectors', and those after them. */
extern const struct option_group leading_options, trailing_options;

/** In the order of --help. Only the first row of each section has the heading. */
extern struct option_table {
	struct option_row *items;
	size_t count, capacity;
} option_table;

/** @param groups Ends with NULL. */
void option_table_build(const struct option_group *const *groups);
/** @return NULL if no keyword has that value. */
const char *keyword_name(const struct keyword *keywords, int value);

static inline bool option_is_switch(const struct option_row *row)
{
	return row->type == OPTION_SWITCH || row->type == OPTION_CHOICE;
}

static inline bool option_has_variable(const struct option_row *row)
{
	return row->type != OPTION_QUESTION && row->type != OPTION_ACTION;
}
