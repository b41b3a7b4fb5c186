/* A set of byte strings, numbered from 0 in order of arrival. All zeros is the empty set. */
#pragma once

#include "base/hash_map.h"
#include "base/memory.h"

struct string {
	char *text; /**< Followed by a zero; stays in place until the set is freed. */
	size_t size;
};

struct string_set {
	ARRAY(struct string) strings;
	struct hash_map by_hash;
};

/** @return The string's number, which is the old count for a new string. */
uint32_t string_set_add(struct string_set *set, const char *text, size_t size);
bool string_set_has(const struct string_set *set, const char *text, size_t size);
/** Leaves an empty set that can be used again. */
void string_set_free(struct string_set *set);
/** Adds the name, or else the first of "NAME #2", "NAME #3" and so on that is new. @return That. */
const char *string_set_add_distinct(struct string_set *set, const char *name);
