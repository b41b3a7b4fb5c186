/*
 * The call paths from which parallel regions have been forked, in the shared area. The writer
 * unwinds a path once and notes where on the stack its return addresses lie. The library then
 * recognises the path by comparing those few words. Entries are only ever added.
 */
#pragma once

#include <stdatomic.h>

#include "common/util.h"

#define PATH_BUCKETS 4096

struct path_check {
	uint64_t distance; /**< From the stack pointer. */
	uint64_t word;
};

struct path_entry {
	uint64_t key; /**< Stands for one program image, thread, call site and stack pointer. */
	uint32_t next;
	uint32_t id;
	uint64_t check_count;
	struct path_check checks[]; /**< Innermost first. */
};

/** Entries are linked by their distance from the start of this; 0 ends a list. */
struct path_cache {
	_Atomic uint32_t buckets[PATH_BUCKETS];
};

static inline struct path_entry *path_entry_at(struct path_cache *cache, uint32_t distance)
{
	return (struct path_entry *)((char *)cache + distance);
}
