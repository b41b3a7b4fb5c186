/*
 * The call paths that records refer to, in the shared memory. The writer unwinds one once, and
 * notes where on the stack its return addresses lie. The library then recognises it by comparing
 * those few words. Entries are added until the cache is full. When a call path that found no room
 * proves hot, the writer empties the cache, and those still in use come back.
 */
#pragma once

#include <stdatomic.h>

#include "protocol/records.h"

#define CALL_PATH_BUCKETS 4096
/**
 * No entry crosses a multiple of this, so a process maps only the parts that it needs. All that it
 * maps counts against its limit when it calls mlockall.
 */
#define CALL_PATH_CHUNK_SIZE (256 * KIB)
#define MAX_CALL_PATH_CHUNKS 32

/* A record names a call path by its id, or by one of these. */
#define NO_CALL_PATH 0
#define CALL_PATH_UNKNOWN (UINT32_MAX - 1) /**< The thread could not afford to send its stack. */
#define CALL_PATH_SENT UINT32_MAX	   /**< The stack records before it hold the call path. */

/** A piece of a thread's stack. header.detail is its distance from sp. */
struct stack_record {
	struct record header;
	uint64_t key; /**< For the call path cache. */
	uint64_t pc, sp, fp;
	char bytes[];
};

#define MAX_SENT_STACK (256 * KIB)
/** For I/O calls and for constructs other than a fork. A sample copies as much. */
#define MAX_STACK_OF_FREQUENT_CALL (64 * KIB)

struct call_path_check {
	uint64_t distance; /**< From the stack pointer. */
	uint64_t word;
};

struct call_path_entry {
	uint64_t key; /**< Stands for one program image, thread, call site and stack pointer. */
	uint32_t next;
	uint32_t id;
	uint64_t check_count;
	struct call_path_check checks[]; /**< Innermost first. */
};

/** Entries are linked by their distance from the start of this; 0 ends a list. */
struct call_path_cache {
	_Atomic uint32_t buckets[CALL_PATH_BUCKETS];
	_Atomic uint32_t is_full;
	/** Rises before any entry is overwritten. What was read holds only if this has stayed. */
	_Atomic uint32_t generation;
};

static inline uint64_t call_path_hash(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 29;
}
