/* String functions of our own: the program, or a sanitizer that is not ready, may define libc's. */
#pragma once

#include "base/util.h"

/** @return What follows @p prefix in @p text, or NULL if it starts otherwise. */
static inline const char *text_after(const char *text, const char *prefix)
{
	for (; *prefix; prefix++, text++) {
		if (*text != *prefix)
			return NULL;
	}
	return text;
}

static inline bool text_equal(const char *a, const char *b)
{
	const char *rest = text_after(a, b);
	return rest && !*rest;
}

/** Copies as much as fits before @p limit, with a zero. @return The place of the zero. */
static inline char *text_append(char *end, const char *limit, const char *text)
{
	while (*text && end + 1 < limit)
		*end++ = *text++;
	*end = '\0';
	return end;
}
