#include "preload/mpi/memory.h"

#include <string.h>

#include "preload/runtime/state.h"

#define SMALLEST_BLOCK_BITS 6
#define CHUNK_SIZE (64 * KIB)
#define FIRST_CAPACITY 8

enum {
	UNLOCKED,
	TAKEN,
	AWAITED
};

struct mpi_lock mpi_lock;

struct free_block {
	struct free_block *next;
};

/** By the power of two of their size. */
static struct free_block *free_blocks[64];
static char *chunk_rest;
static size_t chunk_left;

void lock_take(void)
{
	uint32_t expected = UNLOCKED;
	if (atomic_compare_exchange_strong(&mpi_lock.state, &expected, TAKEN))
		return;
	while (atomic_exchange(&mpi_lock.state, AWAITED) != UNLOCKED)
		futex_wait(&mpi_lock.state, AWAITED, NS_PER_S);
}

void lock_give_back(void)
{
	if (atomic_exchange(&mpi_lock.state, UNLOCKED) == AWAITED)
		futex_wake(&mpi_lock.state);
}

static unsigned size_bits(size_t size)
{
	return 64U - (unsigned)__builtin_clzll(max_u64(size, 1 << SMALLEST_BLOCK_BITS) - 1);
}

void *memory_allocate(size_t size)
{
	unsigned bits = size_bits(size);
	struct free_block *block = free_blocks[bits];
	if (likely(block)) {
		free_blocks[bits] = block->next;
		return block;
	}
	size = (size_t)1 << bits;
	if (size > chunk_left) {
		long chunk = library.passive ? -1 : map_anonymous(max_u64(size, CHUNK_SIZE));
		if (chunk < 0 || size >= CHUNK_SIZE)
			return chunk < 0 ? NULL : (void *)chunk;
		chunk_rest = (char *)chunk;
		chunk_left = CHUNK_SIZE;
	}
	chunk_left -= size;
	return chunk_rest + chunk_left;
}

void memory_release(void *memory, size_t size)
{
	struct free_block *block = memory;
	if (!block)
		return;
	block->next = free_blocks[size_bits(size)];
	free_blocks[size_bits(size)] = block;
}

static bool grow(struct hash_map *map)
{
	struct hash_map larger = { .count = map->count,
				   .capacity = max_u64(2 * map->capacity, FIRST_CAPACITY) };
	size_t size = larger.capacity * sizeof(*larger.entries);
	larger.entries = memory_allocate(size);
	if (!larger.entries)
		return false;
	memset(larger.entries, 0, size);
	hash_map_for_each (entry, map)
		*hash_map_probe(&larger, entry->key[0], entry->key[1]) = *entry;
	map_release(map);
	*map = larger;
	return true;
}

/** A new one has the value 0, which the caller must change. */
static struct hash_map_entry *find_or_add(struct hash_map *map, uint64_t a, uint64_t b)
{
	if (unlikely(2 * map->count >= map->capacity) && !grow(map))
		return NULL;
	struct hash_map_entry *entry = hash_map_probe(map, a, b);
	if (!entry->value) {
		entry->key[0] = a;
		entry->key[1] = b;
		map->count++;
	}
	return entry;
}

bool map_put(struct hash_map *map, uint64_t a, uint64_t b, uint64_t value)
{
	struct hash_map_entry *entry = find_or_add(map, a, b);
	if (entry)
		entry->value = value;
	return entry;
}

uint32_t map_count(struct hash_map *map, uint64_t a, uint64_t b)
{
	struct hash_map_entry *entry = find_or_add(map, a, b);
	return entry ? (uint32_t)entry->value++ : 0;
}

uint64_t map_take(struct hash_map *map, uint64_t a, uint64_t b)
{
	uint64_t value = hash_map_get(map, a, b);
	if (value)
		hash_map_remove(map, a, b);
	return value;
}

void map_release(struct hash_map *map)
{
	memory_release(map->entries, map->capacity * sizeof(*map->entries));
	*map = (struct hash_map){ 0 };
}
