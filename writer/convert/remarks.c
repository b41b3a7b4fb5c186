#include "writer/convert/remarks.h"

#include <stdarg.h>

#include "writer/convert/text.h"

#define MAX_SENTENCE_SIZE (2 * KIB)

static void add_saturating(uint64_t *sum, uint64_t amount)
{
	if (__builtin_add_overflow(*sum, amount, sum))
		*sum = UINT64_MAX;
}

void remarks_add(struct remarks *remarks, uint64_t count, const char *text, size_t size)
{
	AUTO_FREE char *sentence = text_escape(text, size, MAX_SENTENCE_SIZE);
	uint32_t index = string_set_add(&remarks->sentences, sentence, strlen(sentence));
	array_cover(&remarks->counts, index);
	add_saturating(&remarks->counts.items[index], count);
	add_saturating(&remarks->total, count);
}

void remarks_printf(struct remarks *remarks, uint64_t count, const char *format, ...)
{
	char text[2 * MAX_SENTENCE_SIZE];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	remarks_add(remarks, count, text, strlen(text));
}

char *remarks_line(const struct remarks *remarks, size_t index)
{
	const char *sentence = remarks->sentences.strings.items[index].text;
	uint64_t count = remarks->counts.items[index];
	if (!count)
		return xstrdup(sentence);
	return xasprintf(COUNTED_FORMAT " lost: %s", COUNTED(count, "event", "events"), sentence);
}

void remarks_free(struct remarks *remarks)
{
	string_set_free(&remarks->sentences);
	array_free(&remarks->counts);
}
