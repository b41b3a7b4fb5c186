#include "base/memory.h"

#include <stdarg.h>

#include "base/exit_status.h"

static void *checked(void *memory)
{
	if (!memory) {
		fputs("lo2s: error: out of memory; raise the limit (ulimit -v), then finish any "
		      "trace with lo2s-run --recover\n",
		      stderr);
		_exit(EXIT_TRACER_ERROR);
	}
	return memory;
}

void *xcalloc(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size ? size : 1));
}

void *xreallocarray(void *memory, size_t count, size_t size)
{
	return checked(reallocarray(memory, count ? count : 1, size ? size : 1));
}

char *xstrdup(const char *text)
{
	return checked(strdup(text));
}

char *xmemdup(const void *bytes, size_t size)
{
	char *copy = checked(malloc(size + 1));
	if (size)
		memcpy(copy, bytes, size);
	copy[size] = '\0';
	return copy;
}

char *xasprintf(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	char *text;
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	return checked(length < 0 ? NULL : text);
}

void *array_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	size_t grown = max_u64(max_u64(*capacity + *capacity / 2, needed), 8);
	char *bytes = xreallocarray(items, grown, item_size);
	memset(bytes + *capacity * item_size, 0, (grown - *capacity) * item_size);
	*capacity = grown;
	return bytes;
}

void string_list_free(string_list *list)
{
	array_for_each (item, list)
		free(*item);
	array_free(list);
}

void append_text(char **text, const char *separator, const char *more)
{
	AUTO_FREE char *before = *text;
	*text = before ? xasprintf("%s%s%s", before, separator, more) : xstrdup(more);
}
