#include "common/string_set.h"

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

uint32_t string_set_add(struct string_set *set, const char *text, size_t size)
{
	uint64_t hash = hash_bytes(text, size), collisions = 0;
	for (uint64_t found; (found = table_get(&set->by_hash, hash, collisions)); collisions++) {
		const struct string *known = &set->strings.items[found - 1];
		if (known->size == size && (!size || !memcmp(known->text, text, size)))
			return (uint32_t)(found - 1);
	}
	array_append(&set->strings, (struct string){ xmemdup(text, size), size });
	table_put(&set->by_hash, hash, collisions, set->strings.count);
	return (uint32_t)(set->strings.count - 1);
}

void string_set_free(struct string_set *set)
{
	array_for_each (string, &set->strings)
		free(string->text);
	array_free(&set->strings);
	table_free(&set->by_hash);
}
