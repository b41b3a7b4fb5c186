/*
 * From a file's ids to array indices. Ids are mostly dense, so an array serves the common case;
 * a hash map takes the outliers, so that a wild id costs no memory. All zeros is the empty map.
 */
#pragma once

#include "base/hash_map.h"
#include "base/memory.h"

/** No index; also OTF2's undefined reference of 32 bits. */
#define NONE UINT32_MAX

struct id_map {
	ARRAY(uint32_t) dense; /**< Indices plus 1. */
	struct hash_map sparse;
	size_t count;
};

static inline uint32_t id_map_get(const struct id_map *map, uint64_t id)
{
	if (likely(id < map->dense.count && map->dense.items[id]))
		return map->dense.items[id] - 1;
	return (uint32_t)hash_map_get(&map->sparse, id, 0) - 1;
}

/** Id 0 means none, so it is never entered. */
static inline void id_map_put(struct id_map *map, uint64_t id, size_t index)
{
	if (!id)
		return;
	map->count++;
	if (id < 4 * map->count + 1024) {
		array_cover(&map->dense, id);
		map->dense.items[id] = (uint32_t)index + 1;
	} else {
		hash_map_put(&map->sparse, id, 0, index + 1);
	}
}

static inline void id_map_free(struct id_map *map)
{
	array_free(&map->dense);
	hash_map_free(&map->sparse);
}
