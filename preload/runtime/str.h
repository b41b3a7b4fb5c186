/* String functions of our own: the program, or a sanitizer that is not ready, may define libc's. */
#pragma once

#include "base/util.h"

/** @return What follows @p prefix in @p text, or NULL if it starts otherwise. */
static inline const char *str_skip_prefix(const char *text, const char *prefix)
{
	for (; *prefix; prefix++, text++) {
		if (*text != *prefix)
			return NULL;
	}
	return text;
}

static inline bool str_equal(const char *a, const char *b)
{
	const char *rest = str_skip_prefix(a, b);
	return rest && !*rest;
}

/** Copies as much as fits before @p limit, with a zero. @return The place of the zero. */
static inline char *str_append(char *end, const char *limit, const char *text)
{
	while (*text && end + 1 < limit)
		*end++ = *text++;
	*end = '\0';
	return end;
}
