#include "writer/convert/core/messages.h"

#include <stdarg.h>

#include "writer/convert/core/text.h"

#define MAX_SENTENCE_SIZE (2 * KIB)

static void add_saturating(uint64_t *sum, uint64_t amount)
{
	if (__builtin_add_overflow(*sum, amount, sum))
		*sum = UINT64_MAX;
}

void messages_add(struct messages *messages, uint64_t count, const char *text, size_t size)
{
	AUTO_FREE char *sentence = text_escape(text, size, MAX_SENTENCE_SIZE);
	uint32_t index = string_set_add(&messages->sentences, sentence, strlen(sentence));
	array_cover(&messages->counts, index);
	add_saturating(&messages->counts.items[index], count);
	add_saturating(&messages->total, count);
}

void messages_printf(struct messages *messages, uint64_t count, const char *format, ...)
{
	char text[2 * MAX_SENTENCE_SIZE];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	messages_add(messages, count, text, strlen(text));
}

char *messages_line(const struct messages *messages, size_t index)
{
	const char *sentence = messages->sentences.strings.items[index].text;
	uint64_t count = messages->counts.items[index];
	if (!count)
		return xstrdup(sentence);
	return xasprintf(COUNTED_FORMAT " lost: %s", COUNTED(count, "event", "events"), sentence);
}

void messages_free(struct messages *messages)
{
	string_set_free(&messages->sentences);
	array_free(&messages->counts);
}
