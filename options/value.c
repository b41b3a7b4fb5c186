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
	return log_fail("%s cannot be '%s'; give 1 or 0, yes or no, true or false, on or off",
			spelling, text);
}

static bool store_number(const struct option_row *row, const char *spelling, const char *text)
{
	AUTO_FREE char *word = normalized(text);
	bool on;
	if (row->type == OPTION_COUNTER && is_switch_word(word, &on)) {
		store_integer(row, on);
		return true;
	}
	char *end;
	errno = 0;
	uint64_t number = strtoull(word, &end, 10);
	if (*word == '-' || end == word || *end || errno || number < row->min || number > row->max)
		return log_fail("%s cannot be '%s'; give a whole number from %" PRIu64
				" to %" PRIu64,
				spelling, text, row->min, row->max);
	store_integer(row, row->round ? row->round(number) : number);
	return true;
}

static bool store_duration(const struct option_row *row, const char *spelling, const char *text)
{
	AUTO_FREE char *word = normalized(text);
	bool is_negative = row->is_signed && *word == '-';
	const char *digits = word + is_negative;
	char *end;
	double number = strtod(digits, &end);
	uint64_t unit = time_unit_ns(end + strspn(end, BLANKS), time_unit_ns(row->value_name, 0));
	double ns = number * (double)unit + 0.5;
	if (!strspn(digits, DIGITS ".") || end == digits || !unit || !(ns >= (double)row->min) ||
	    ns > MAX_DURATION_DAYS * 86400e9)
		return log_fail(
			"%s cannot be '%s'; give a time %s %d days, like 2.5, 100ms or 3min",
			spelling, text, row->min ? "above 0 and up to" : "from 0 to",
			MAX_DURATION_DAYS);
	store_integer(row, is_negative ? -(uint64_t)ns : (uint64_t)ns);
	return true;
}

static bool store_size(const struct option_row *row, const char *spelling, const char *text)
{
	AUTO_FREE char *word = normalized(text);
	char *unit;
	double bytes = strtod(word, &unit);
	unit += strspn(unit, BLANKS);
	static const char prefixes[] = "kmgt";
	const char *prefix = *unit ? strchr(prefixes, *unit) : NULL;
	/* As for du and dd: M and MiB are powers of 1024, and MB is one of 1000. */
	bool is_decimal = prefix && !strcmp(unit + 1, "b");
	for (const char *step = prefixes; prefix && step <= prefix; step++)
		bytes *= is_decimal ? 1000 : 1024;
	const char *rest = unit + (prefix != NULL);
	bool is_unit = !*rest || !strcmp(rest, "b") || (prefix && !strcmp(rest, "ib"));
	if (!strspn(word, DIGITS ".") || !is_unit || !(bytes >= (double)row->min) || bytes > 0x1p62)
		return log_fail("%s cannot be '%s'; give a size of at least %" PRIu64
				"M, like 500M or 1.5G",
				spelling, text, row->min / MIB);
	store_integer(row, (uint64_t)bytes);
	return true;
}

static bool store_keyword(const struct option_row *row, const char *spelling, const char *text)
{
	AUTO_FREE char *word = normalized(text);
	const struct keyword *found = keyword_find(row->keywords, word);
	if (found && row->type == OPTION_KEYWORDS)
		*(uint32_t *)row->field |= 1U << found->value;
	else if (found)
		store_integer(row, (uint64_t)found->value);
	if (found)
		return true;
	AUTO_FREE char *all = NULL;
	for (const struct keyword *keyword = row->keywords; keyword->name; keyword++)
		append_text(&all, ", ", keyword->name);
	const char *nearest = nearest_keyword(word, row->keywords);
	if (nearest)
		return log_fail("%s cannot be '%s'; did you mean %s?", spelling, text, nearest);
	return log_fail("%s cannot be '%s'; give one of %s", spelling, text, all);
}

static bool add_keywords(const struct option_row *row, const char *spelling, const char *text)
{
	AUTO_STRINGS string_list words = { 0 };
	split_list(&words, text);
	array_for_each (word, &words)
		if (!store_keyword(row, spelling, *word))
			return false;
	return true;
}

static bool store_switch(const struct option_row *row, const char *spelling, const char *text)
{
	bool on;
	if (!value_parse_switch(spelling, text, &on))
		return false;
	enum choice choice = on ? CHOICE_ON : CHOICE_OFF;
	store_integer(row, row->type == OPTION_CHOICE ? choice : on);
	return true;
}

bool value_store(const struct option_row *row, const char *spelling, const char *text)
{
	switch (row->type) {
	case OPTION_STRING:
		*(const char **)row->field = *text ? text : NULL;
		return true;
	case OPTION_LIST:
		split_list(row->field, text);
		return true;
	case OPTION_KEYWORD:
		return store_keyword(row, spelling, text);
	case OPTION_KEYWORDS:
		return add_keywords(row, spelling, text);
	case OPTION_COUNTER:
	case OPTION_NUMBER:
		return store_number(row, spelling, text);
	case OPTION_DURATION:
		return store_duration(row, spelling, text);
	case OPTION_SIZE:
		return store_size(row, spelling, text);
	default:
		return store_switch(row, spelling, text);
	}
}
