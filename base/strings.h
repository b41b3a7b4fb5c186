/* Small questions about strings. */
#pragma once

#include <string.h>

#include "base/util.h"

static inline bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

/** A list of these ends with a NULL name. */
struct keyword {
	const char *name;
	int value;
};

/** @return NULL if no keyword has that value. */
static inline const char *keyword_name(const struct keyword *keywords, int value)
{
	while (keywords->name && keywords->value != value)
		keywords++;
	return keywords->name;
}

static inline const struct keyword *keyword_find(const struct keyword *keywords, const char *name)
{
	while (keywords->name && strcasecmp(keywords->name, name))
		keywords++;
	return keywords->name ? keywords : NULL;
}

/** FNV-1a. Its values are stored, in merged traces and in the names of links. */
static inline uint64_t hash_text(const char *text)
{
	uint64_t hash = 0xcbf29ce484222325;
	for (; *text; text++)
		hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
	return hash;
}
