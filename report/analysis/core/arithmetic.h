/* Sums, shares, and lists of results. */
#pragma once

#include "base/hash_map.h"
#include "base/memory.h"

static inline double ratio(uint64_t part, uint64_t whole, double if_empty)
{
	return whole ? (double)part / (double)whole : if_empty;
}

static inline uint64_t scale(uint64_t amount, double factor)
{
	return (uint64_t)((double)amount * factor);
}

static inline void add_to_map(struct hash_map *sums, uint64_t a, uint64_t b, uint64_t amount)
{
	if (amount)
		hash_map_put(sums, a, b, hash_map_get(sums, a, b) + amount);
}

/** Numbers the keys of a map from 0. A new key gets the map's count before the call. */
static inline size_t index_in_map(struct hash_map *indices, uint64_t a, uint64_t b)
{
	uint64_t number = hash_map_get(indices, a, b);
	if (!number) {
		number = indices->count + 1;
		hash_map_put(indices, a, b, number);
	}
	return number - 1;
}

/** For qsort: the larger first. */
static inline int descending(uint64_t a, uint64_t b)
{
	return (a < b) - (a > b);
}

#define array_sort(array, compare)                                                                 \
	((array)->count ? qsort((array)->items, (array)->count,                                    \
				sizeof(__typeof__(*(array)->items)), (compare))                    \
			: (void)0)

static inline int descending_at(const void *a, const void *b, void *offset)
{
	const void *left = (const char *)a + *(size_t *)offset;
	const void *right = (const char *)b + *(size_t *)offset;
	return descending(*(const uint64_t *)left, *(const uint64_t *)right);
}

/** Sorts by the uint64_t at @p offset in each item, the largest first. */
static inline void sort_descending(void *items, size_t count, size_t item_size, size_t offset)
{
	if (count)
		qsort_r(items, count, item_size, descending_at, &offset);
}

#define array_sort_by(array, member)                                                               \
	sort_descending((array)->items, (array)->count, sizeof(*(array)->items),                   \
			offsetof(__typeof__(*(array)->items), member))

#define array_keep_if(item, array, condition)                                                      \
	do {                                                                                       \
		size_t kept = 0;                                                                   \
		array_for_each (item, array)                                                       \
			if (condition)                                                             \
				(array)->items[kept++] = *(item);                                  \
		(array)->count = kept;                                                             \
	} while (0)

/** A pointer to the last item, or NULL. */
#define array_last(array) ((array)->count ? &(array)->items[(array)->count - 1] : NULL)
