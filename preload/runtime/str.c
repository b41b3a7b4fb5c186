/*
 * The library's own copies of the string functions that it, or the compiler, calls. They are not
 * exported. A sanitizer's would report races on a ring that has passed from thread to thread.
 */
#include <stdint.h>
#include <string.h>

void *memmove(void *to, const void *from, size_t size)
{
	char *target = to;
	const char *source = from;
	if ((uintptr_t)to < (uintptr_t)from) {
		for (size_t i = 0; i < size; i++)
			target[i] = source[i];
	} else {
		while (size--)
			target[size] = source[size];
	}
	return to;
}

void *memcpy(void *to, const void *from, size_t size) __attribute__((alias("memmove")));

void *memset(void *to, int byte, size_t size)
{
	for (char *target = to; size--;)
		*target++ = (char)byte;
	return to;
}

size_t strnlen(const char *text, size_t most)
{
	size_t length = 0;
	while (length < most && text[length])
		length++;
	return length;
}

char *stpcpy(char *to, const char *from)
{
	while ((*to = *from++))
		to++;
	return to;
}
