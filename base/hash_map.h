/* A hash map from a pair of words to a word that is not 0. All zeros is the empty hash map. */
#pragma once

#include "base/util.h"

struct hash_map_entry {
	uint64_t key[2];
	uint64_t value; /**< 0 marks a free entry. */
};

struct hash_map {
	struct hash_map_entry *entries;
	size_t count, capacity;
};

static inline size_t hash_map_home(const struct hash_map *map, uint64_t a, uint64_t b)
{
	uint64_t hash = (a ^ (a >> 29)) * 0x9e3779b97f4a7c15 + b;
	hash = (hash ^ (hash >> 31)) * 0xbf58476d1ce4e5b9;
	return (hash >> 28) & (map->capacity - 1);
}

/** The entry for a key, or the free one where it would go. The hash map must have a capacity. */
static inline struct hash_map_entry *hash_map_probe(const struct hash_map *map, uint64_t a,
						    uint64_t b)
{
	for (size_t i = hash_map_home(map, a, b);; i = (i + 1) & (map->capacity - 1)) {
		struct hash_map_entry *entry = &map->entries[i];
		if (!entry->value || (entry->key[0] == a && entry->key[1] == b))
			return entry;
	}
}

/** @return The value, or 0 without one. */
static inline uint64_t hash_map_get(const struct hash_map *map, uint64_t a, uint64_t b)
{
	return map->capacity ? hash_map_probe(map, a, b)->value : 0;
}

static inline void *hash_map_get_pointer(const struct hash_map *map, uint64_t a, uint64_t b)
{
	return (void *)(uintptr_t)hash_map_get(map, a, b);
}

static inline void *hash_map_entry_pointer(const struct hash_map_entry *entry)
{
	return (void *)(uintptr_t)entry->value;
}

static inline void hash_map_remove(struct hash_map *map, uint64_t a, uint64_t b)
{
	if (!hash_map_get(map, a, b))
		return;
	/* Later entries of the run move up, so that no search ends early at the hole. */
	size_t mask = map->capacity - 1;
	size_t hole = (size_t)(hash_map_probe(map, a, b) - map->entries);
	for (size_t i = (hole + 1) & mask; map->entries[i].value; i = (i + 1) & mask) {
		size_t home = hash_map_home(map, map->entries[i].key[0], map->entries[i].key[1]);
		if (((i - home) & mask) >= ((i - hole) & mask)) {
			map->entries[hole] = map->entries[i];
			hole = i;
		}
	}
	map->entries[hole].value = 0;
	map->count--;
}

/** Adds or replaces. */
void hash_map_put(struct hash_map *map, uint64_t a, uint64_t b, uint64_t value);

/** Leaves an empty hash map that can be used again. */
void hash_map_free(struct hash_map *map);

/** The hash map must not change during the loop. */
#define hash_map_for_each(entry, map)                                                              \
	for (struct hash_map_entry * (entry) = (map)->entries;                                     \
	     (entry) && (entry) < (map)->entries + (map)->capacity; (entry)++)                     \
		if ((entry)->value)

/** The same for a map of pointers. @p item is of the type `type *`. The loop takes no break. */
#define hash_map_for_each_pointer(type, item, map)                                                 \
	hash_map_for_each (entry_of_##item, map)                                                   \
		for (type * (item) = hash_map_entry_pointer(entry_of_##item); (item); (item) = NULL)
