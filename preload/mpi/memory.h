/* Memory and maps for what the wrappers know of MPI's objects, without malloc. */
#pragma once

#include <stdatomic.h>

#include "base/hash_map.h"

struct mpi_lock {
	bool is_needed; /**< Several threads may be in MPI at once. */
	_Atomic uint32_t state;
};

extern struct mpi_lock mpi_lock __attribute__((visibility("hidden")));

void lock_take(void);
void lock_give_back(void);

static inline bool lock_if_needed(void)
{
	if (unlikely(mpi_lock.is_needed))
		lock_take();
	return mpi_lock.is_needed;
}

static inline void unlock_if_taken(const bool *is_taken)
{
	if (unlikely(*is_taken))
		lock_give_back();
}

/** Until the end of the scope. No call that may block, or call the program, lies within. */
#define LOCKED                                                                                     \
	__attribute__((cleanup(unlock_if_taken), unused)) const bool is_locked = lock_if_needed()

/* All below need the lock. */

/** @return Memory that is not cleared, or NULL. */
void *memory_allocate(size_t size);
/** @param memory May be NULL. */
void memory_release(void *memory, size_t size);

/** For hash_map_get(). @return false without memory. */
bool map_put(struct hash_map *map, uint64_t a, uint64_t b, uint64_t value);
/** @return The value that it has removed, or 0. */
uint64_t map_take(struct hash_map *map, uint64_t a, uint64_t b);
/** @return How often it has been called with this key before. */
uint32_t map_count(struct hash_map *map, uint64_t a, uint64_t b);
void map_release(struct hash_map *map);
