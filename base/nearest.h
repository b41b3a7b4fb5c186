/* Suggestions for mistyped names. */
#pragma once

#include <stddef.h>

/** The candidate that @p word is most likely a slip for, or NULL if none is near. */
const char *nearest_name(const char *word, const char *const *candidates, size_t count);
