#include "options/value.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>

#include "base/log.h"

#define BLANKS " \t\r\n"
#define DIGITS "0123456789"
#define MAX_DURATION_DAYS 3650

bool value_is_blank(const char *text)
{
	return !text[strspn(text, BLANKS)];
}

/* Trimmed, in lower case and with hyphens for underscores. */
static char *normalized(const char *text)
{
	char *word = trimmed(text, strlen(text));
	for (char *letter = word; *letter; letter++)
		*letter = *letter == '_' ? '-' : (char)tolower((unsigned char)*letter);
	return word;
}

static void store_integer(const struct option_row *row, uint64_t value)
{
	if (row->size == sizeof(bool))
		*(bool *)row->field = value;
	else if (row->size == sizeof(uint32_t))
		*(uint32_t *)row->field = (uint32_t)value;
	else
		*(uint64_t *)row->field = value;
}

bool value_parse_switch(const char *spelling, const char *text, bool *ret)
{
	AUTO_FREE char *word = normalized(text);
	if (is_switch_word(word, ret))
		return true;
	log_error("%s cannot be '%s'; give 1 or 0, yes or no, true or false, on or off", spelling,
		  text);
	return false;
}

static bool parse_number(const struct option_row *row, const char *spelling, const char *text,
			 uint64_t *ret)
{
	AUTO_FREE char *word = normalized(text);
	bool on;
	if (row->type == OPTION_COUNTER && is_switch_word(word, &on)) {
		*ret = on;
		return true;
	}
	char *end;
	errno = 0;
	uint64_t number = strtoull(word, &end, 10);
	if (*word == '-' || end == word || *end || errno || number < row->min ||
	    number > row->max) {
		log_error("%s cannot be '%s'; give a whole number from %" PRIu64 " to %" PRIu64,
			  spelling, text, row->min, row->max);
		return false;
	}
	*ret = row->round ? row->round(number) : number;
	return true;
}

static bool parse_duration(const struct option_row *row, const char *spelling, const char *text,
			   uint64_t *ret)
{
	AUTO_FREE char *word = normalized(text);
	bool is_negative = row->is_signed && *word == '-';
	const char *digits = word + is_negative;
	char *end;
	double number = strtod(digits, &end);
	uint64_t unit = time_unit_ns(end + strspn(end, BLANKS), row->unit_ns);
	double ns = number * (double)unit + 0.5;
	if (!strspn(digits, DIGITS ".") || end == digits || !unit || !(ns >= (double)row->min) ||
	    ns > MAX_DURATION_DAYS * 86400e9) {
		log_error("%s cannot be '%s'; give a time %s %d days, like 2.5, 100ms or 3min",
			  spelling, text, row->min ? "above 0 and up to" : "from 0 to",
			  MAX_DURATION_DAYS);
		return false;
	}
	*ret = is_negative ? -(uint64_t)ns : (uint64_t)ns;
	return true;
}

static bool parse_keyword(const struct option_row *row, const char *spelling, const char *text,
			  uint64_t *ret)
{
	AUTO_FREE char *word = normalized(text);
	const struct keyword *found = keyword_find(row->keywords, word);
	if (found) {
		*ret = (uint64_t)found->value;
		return true;
	}
	AUTO_FREE char *all = NULL;
	for (const struct keyword *keyword = row->keywords; keyword->name; keyword++)
		append_text(&all, ", ", keyword->name);
	const char *nearest = nearest_keyword(word, row->keywords);
	if (nearest)
		log_error("%s cannot be '%s'; did you mean %s?", spelling, text, nearest);
	else
		log_error("%s cannot be '%s'; give one of %s", spelling, text, all);
	return false;
}

static bool add_keywords(const struct option_row *row, const char *spelling, const char *text,
			 uint32_t *bits)
{
	AUTO_STRINGS string_list words = { 0 };
	split_list(&words, text);
	array_for_each (word, &words) {
		uint64_t number;
		if (!parse_keyword(row, spelling, *word, &number))
			return false;
		*bits |= 1U << number;
	}
	return true;
}

bool value_store(const struct option_row *row, const char *spelling, const char *text)
{
	uint64_t value = 0;
	bool valid = true, on = false;
	switch (row->type) {
	case OPTION_QUESTION:
	case OPTION_ACTION:
		return true;
	case OPTION_STRING:
		*(const char **)row->field = *text ? text : NULL;
		return true;
	case OPTION_LIST:
		split_list(row->field, text);
		return true;
	case OPTION_KEYWORDS:
		return add_keywords(row, spelling, text, row->field);
	case OPTION_SWITCH:
		valid = value_parse_switch(spelling, text, &on);
		value = on;
		break;
	case OPTION_CHOICE:
		valid = value_parse_switch(spelling, text, &on);
		value = on ? CHOICE_ON : CHOICE_OFF;
		break;
	case OPTION_COUNTER:
	case OPTION_NUMBER:
		valid = parse_number(row, spelling, text, &value);
		break;
	case OPTION_DURATION:
		valid = parse_duration(row, spelling, text, &value);
		break;
	case OPTION_KEYWORD:
		valid = parse_keyword(row, spelling, text, &value);
		break;
	}
	if (valid)
		store_integer(row, value);
	return valid;
}
