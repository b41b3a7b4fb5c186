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

void hash_map_remove(struct hash_map *map, uint64_t a, uint64_t b)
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

void hash_map_free(struct hash_map *map)
{
	free(map->entries);
	*map = (struct hash_map){ 0 };
}
