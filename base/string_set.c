#include "base/string_set.h"

static uint64_t hash_bytes(const char *text, size_t size)
{
	uint64_t hash = size;
	for (size_t done = 0; done < size; done += sizeof(uint64_t)) {
		uint64_t word = 0;
		memcpy(&word, text + done, min_u64(size - done, sizeof(word)));
		hash = (hash ^ word) * 0x9e3779b97f4a7c15;
		hash ^= hash >> 32;
	}
	return hash;
}

/** @return The string's number plus 1, or 0. @param key_ret Where it is, or would go. */
static uint64_t find(const struct string_set *set, const char *text, size_t size,
		     uint64_t key_ret[static 2])
{
	key_ret[0] = hash_bytes(text, size);
	key_ret[1] = 0;
	for (uint64_t found; (found = hash_map_get(&set->by_hash, key_ret[0], key_ret[1]));
	     key_ret[1]++) {
		const struct string *known = &set->strings.items[found - 1];
		if (known->size == size && (!size || !memcmp(known->text, text, size)))
			return found;
	}
	return 0;
}

bool string_set_has(const struct string_set *set, const char *text, size_t size)
{
	uint64_t key[2];
	return find(set, text, size, key);
}

uint32_t string_set_add(struct string_set *set, const char *text, size_t size)
{
	uint64_t key[2], found = find(set, text, size, key);
	if (found)
		return (uint32_t)(found - 1);
	array_append(&set->strings, (struct string){ xmemdup(text, size), size });
	hash_map_put(&set->by_hash, key[0], key[1], set->strings.count);
	return (uint32_t)(set->strings.count - 1);
}

void string_set_free(struct string_set *set)
{
	array_for_each (string, &set->strings)
		free(string->text);
	array_free(&set->strings);
	hash_map_free(&set->by_hash);
}

const char *string_set_add_distinct(struct string_set *set, const char *name)
{
	AUTO_FREE char *text = xstrdup(name);
	for (size_t number = 2; string_set_has(set, text, strlen(text)); number++) {
		free(text);
		text = xasprintf("%s #%zu", name, number);
	}
	uint32_t index = string_set_add(set, text, strlen(text));
	return set->strings.items[index].text;
}
