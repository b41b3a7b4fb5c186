/* Suggestions for mistyped names. */
#pragma once

#include "base/memory.h"
#include "base/strings.h"

/** The candidate that @p word is most likely a slip for, or NULL if none is near. */
const char *nearest_name(const char *word, const char *const *candidates, size_t count);
const char *nearest_keyword(const char *word, const struct keyword *keywords);

static inline const char *nearest_in_list(const char *word, const string_list *candidates)
{
	return nearest_name(word, (const char *const *)candidates->items, candidates->count);
}
