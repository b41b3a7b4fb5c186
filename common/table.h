/* A hash table from a pair of words to a word that is not 0. All zeros is the empty table. */
#pragma once

#include "common/util.h"

struct table_entry {
	uint64_t key[2];
	uint64_t value; /**< 0 marks a free entry. */
};

struct table {
	struct table_entry *entries;
	size_t count, capacity;
};

static inline size_t table_home(const struct table *table, uint64_t a, uint64_t b)
{
	uint64_t hash = (a ^ (a >> 29)) * 0x9e3779b97f4a7c15 + b;
	hash = (hash ^ (hash >> 31)) * 0xbf58476d1ce4e5b9;
	return (hash >> 28) & (table->capacity - 1);
}

/** The entry for a key, or the free one where it would go. The table must have a capacity. */
static inline struct table_entry *table_probe(const struct table *table, uint64_t a, uint64_t b)
{
	for (size_t i = table_home(table, a, b);; i = (i + 1) & (table->capacity - 1)) {
		struct table_entry *entry = &table->entries[i];
		if (!entry->value || (entry->key[0] == a && entry->key[1] == b))
			return entry;
	}
}

/** @return The value, or 0 without one. */
static inline uint64_t table_get(const struct table *table, uint64_t a, uint64_t b)
{
	return table->capacity ? table_probe(table, a, b)->value : 0;
}

static inline void *table_get_pointer(const struct table *table, uint64_t a, uint64_t b)
{
	return (void *)(uintptr_t)table_get(table, a, b);
}

/** Adds or replaces. */
void table_put(struct table *table, uint64_t a, uint64_t b, uint64_t value);
void table_remove(struct table *table, uint64_t a, uint64_t b);
/** Leaves an empty table that can be used again. */
void table_free(struct table *table);

/** The table must not change during the loop. */
#define table_for_each(entry, table)                                                               \
	for (struct table_entry * (entry) = (table)->entries;                                      \
	     (entry) && (entry) < (table)->entries + (table)->capacity; (entry)++)                 \
		if ((entry)->value)
