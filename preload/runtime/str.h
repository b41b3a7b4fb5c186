/* String functions of our own: the program, or a sanitizer that is not ready, may define libc's. */
#pragma once

#include "base/util.h"

#include <stdint.h>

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

/** FNV-1a */
static inline uint64_t str_hash(const char *text)
{
	uint64_t hash = 0xcbf29ce484222325;
	for (; *text; text++)
		hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
	return hash;
}
