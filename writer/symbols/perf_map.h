/* The names that a JIT gives its code in /tmp/perf-PID.map, followed as the file grows. */
#pragma once

#include <sys/types.h>

#include "base/string_set.h"
#include "writer/symbols/ranges.h"

#define PERF_MAP_MAX_BYTES (256 * MIB)

struct perf_map_entry {
	const char *name;
	uint64_t number; /**< The caller's own; 0 at first. */
};

/** All zeros is the empty map. */
struct perf_map {
	ARRAY(struct perf_map_entry) entries;
	range_index ranges;
	struct string_set names;
	/** Set by the caller, on the wall clock. An older file is another process's. */
	uint64_t process_start;
	uint64_t position, bytes_read;
	uint64_t last_bytes[4]; /**< Those before the position, which show a rewritten file. */
};

enum perf_map_status {
	PERF_MAP_UNCHANGED,
	PERF_MAP_GROWN,
	PERF_MAP_ABSENT,
	PERF_MAP_FOREIGN, /**< Not a regular file of the owner, so anybody may have put it there. */
	PERF_MAP_TOO_LARGE, /**< What fits has been taken. */
};

/** Takes the whole lines that are new, and skips those that make no sense. */
enum perf_map_status perf_map_read(struct perf_map *map, const char *path, uid_t owner);
/** @return The latest entry for the address, valid until the next read; or NULL. */
struct perf_map_entry *perf_map_find(const struct perf_map *map, uint64_t address);
void perf_map_free(struct perf_map *map);
