/* The one table of options, behind the flags, variables, --help, the man page and completion. */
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
	OPTION_SIZE,	 /**< uint64_t bytes, at least min. */
	OPTION_STRING,	 /**< const char * */
	OPTION_KEYWORD,	 /**< An integer, enum or bool, chosen by name. */
	OPTION_KEYWORDS, /**< uint32_t with a bit for each keyword that is chosen. */
	OPTION_LIST,	 /**< string_list */
};

struct option_row {
	const char *section; /**< The heading over this row and those that follow. */
	const char *name;
	char letter;
	enum option_type type;
	void *field; /**< Where the value goes. Rows may share one. */
	size_t size;
	const char *value_name; /**< For a duration, the unit that it has without one. */
	const char *initial;	/**< The default, as a user would write it. */
	const char *help;

	enum options_action action;
	uint64_t min, max;
	uint64_t (*round)(uint64_t number);
	bool is_signed;			/**< A duration that is an int64_t. */
	const struct keyword *keywords; /**< What it takes; for a question, its answer. */

	/** An option that decides the same thing: as a flag, it overrules this one's variable. */
	const char *alternative;
	bool excludes_alternative; /**< Giving both is an error. */
	bool shows_no;		   /**< Every switch has a --no- form; --help shows this one's. */
	const char *unneeded;	   /**< Why the option has no effect. */
	void (*finish)(void);	   /**< Optional: runs once all values are stored. */
};

#define OPTION(kind, variable)                                                                     \
	.type = OPTION_##kind, .field = &(variable), .size = sizeof(__typeof__(variable))

/** The general options that --help lists before the collectors', and those after them. */
extern const struct option_row leading_options[], trailing_options[];

/** In the order of --help. Only the first row of each section has the heading. */
extern struct option_table {
	struct option_row *items;
	size_t count, capacity;
} option_table;

/**
 * @param groups Ends with NULL, and each group with a row that has no name. Rows under a heading
 * that an earlier group has used are added to that section.
 */
void option_table_build(const struct option_row *const *groups);

static inline bool option_is_switch(const struct option_row *row)
{
	return row->type == OPTION_SWITCH || row->type == OPTION_CHOICE;
}

static inline bool option_has_variable(const struct option_row *row)
{
	return row->type != OPTION_QUESTION && row->type != OPTION_ACTION;
}
