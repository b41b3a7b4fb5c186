#include "options/option_text.h"

#define BLANKS " \t\r\n"
#define SEPARATORS "," BLANKS
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

char *trimmed(const char *text, size_t size)
{
	for (; size && strchr(BLANKS, *text); size--)
		text++;
	while (size && strchr(BLANKS, text[size - 1]))
		size--;
	return xmemdup(text, size);
}

bool is_switch_word(const char *word, bool *ret)
{
	static const char *const words[] = { "0", "1", "no", "yes", "false", "true", "off", "on" };
	for (size_t i = 0; i < COUNT_OF(words); i++) {
		if (!strcasecmp(word, words[i])) {
			*ret = i % 2;
			return true;
		}
	}
	return false;
}

uint64_t time_unit_ns(const char *name, uint64_t unnamed)
{
	static const struct {
		const char *name;
		uint64_t ns;
	} units[] = { { "ns", 1 },
		      { "us", NS_PER_US },
		      { "ms", NS_PER_MS },
		      { "s", NS_PER_S },
		      { "m", 60 * NS_PER_S },
		      { "min", 60 * NS_PER_S },
		      { "h", 3600 * NS_PER_S } };
	for (size_t i = 0; i < COUNT_OF(units); i++)
		if (!strcasecmp(name, units[i].name))
			return units[i].ns;
	return *name ? 0 : unnamed;
}

/* Spaces around the mark of KNOB#MODE separate nothing. */
static size_t word_length(const char *text)
{
	size_t length = strcspn(text, SEPARATORS "#");
	size_t mark = length + strspn(text + length, " ");
	if (text[mark] != '#')
		return length;
	size_t mode = mark + 1 + strspn(text + mark + 1, " ");
	return mode + strcspn(text + mode, SEPARATORS);
}

/* The terms of pmu/a=1,b=2/ belong together, but a lone slash, as in group/name, opens nothing. */
static size_t item_length(const char *text)
{
	size_t length = word_length(text);
	const char *opening = memchr(text, '/', length);
	const char *closing = opening ? strchr(opening + 1, '/') : NULL;
	if (!closing)
		return length;
	size_t modifiers = strcspn(closing + 1, SEPARATORS);
	bool has_terms = memchr(opening, '=', (size_t)(closing - opening));
	return has_terms || !modifiers ? (size_t)(closing + 1 - text) + modifiers : length;
}

void split_list(string_list *list, const char *text)
{
	AUTO_FREE char *copy = xstrdup(text);
	/* Files that were joined have a mark each. */
	for (char *mark = copy; (mark = strstr(mark, BYTE_ORDER_MARK));)
		memset(mark, ' ', strlen(BYTE_ORDER_MARK));
	for (const char *item = copy + strspn(copy, SEPARATORS); *item;) {
		size_t length = item_length(item);
		array_append(list, xmemdup(item, length));
		item += length + strspn(item + length, SEPARATORS);
	}
}
