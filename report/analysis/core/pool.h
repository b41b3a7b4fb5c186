/* Allocations that are freed together. All zeros is the empty pool. */
#pragma once

#include "base/memory.h"

typedef ARRAY(void *) memory_pool;

/** @return @p memory, which the pool now owns. */
static inline void *pool_keep(memory_pool *pool, void *memory)
{
	array_append(pool, memory);
	return memory;
}

#define pool_calloc(pool, count, size) pool_keep(pool, xcalloc(count, size))
#define pool_printf(pool, ...) ((char *)pool_keep(pool, xasprintf(__VA_ARGS__)))

static inline void pool_free(memory_pool *pool)
{
	array_for_each (memory, pool)
		free(*memory);
	array_free(pool);
}
