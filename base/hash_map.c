#include "base/hash_map.h"

#include "base/memory.h"

static void grow(struct hash_map *map)
{
	struct hash_map old = *map;
	map->capacity = old.capacity ? 2 * old.capacity : 16;
	map->entries = xcalloc(map->capacity, sizeof(*map->entries));
	hash_map_for_each (entry, &old)
		*hash_map_probe(map, entry->key[0], entry->key[1]) = *entry;
	free(old.entries);
}

void hash_map_put(struct hash_map *map, uint64_t a, uint64_t b, uint64_t value)
{
	if (4 * (map->count + 1) > 3 * map->capacity)
		grow(map);
	struct hash_map_entry *entry = hash_map_probe(map, a, b);
	map->count += !entry->value;
	*entry = (struct hash_map_entry){ { a, b }, value };
}

void hash_map_free(struct hash_map *map)
{
	free(map->entries);
	*map = (struct hash_map){ 0 };
}
