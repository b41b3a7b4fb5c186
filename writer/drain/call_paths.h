/* Unwinds the stacks that the library sends, and keeps the cache by which it recognises them. */
#pragma once

#include "protocol/call_path_cache.h"
#include "writer/drain/anchor.h"
#include "writer/drain/catalog.h"

struct model;
struct thread;

/** The stack of a call, without the frames of the tracer and of the runtime that was called. */
struct call_path {
	bool truncated;
	struct anchor anchor;
	/** The innermost frame outside the libraries of I/O, which has the line of the call. */
	struct site site;
	size_t count;
	struct frame frames[]; /**< Innermost first. */
};

/** The copy of a thread's stack that precedes a record with CALL_PATH_SENT. */
struct sent_stack {
	ARRAY(char) bytes;
	uint64_t key, pc, sp, fp;
};

/** The paths that the cache has held between two times that it was emptied. */
struct path_generation {
	uint64_t ids_before;
	ARRAY(struct call_path *) paths; /**< In the order of their ids. */
};

struct call_paths {
	struct call_path_cache *cache;
	size_t cache_size, cache_used;
	/** Records that are still in the rings may name a path of the previous one. */
	struct path_generation current, previous;
	struct hash_map ids;	  /**< By key and digest. */
	struct hash_map copies;	  /**< The same, to how often one outside the cache was sent. */
	struct hash_map variants; /**< By key, how many paths have been seen. */
	struct hash_map nodes;	  /**< By id and outer node, to the innermost node plus 1. */
	struct call_path *uncached;
};

/** What differs between the kinds of call that have a path. */
struct path_rules {
	/** For the innermost frames, which the call's region stands for. May be NULL. */
	bool (*is_called_runtime)(struct module *module);
	size_t max_frames; /**< A deeper path is cut to the call's own site. */
};

/** Comparing more on each call would cost more than recording the call. */
#define MAX_FRAMES_OF_FREQUENT_CALL 256

/** Where a call comes from. */
struct caller {
	uint32_t node; /**< Its region hangs below this. */
	struct anchor anchor;
	const struct call_path *path; /**< NULL without one. Lasts until the next is resolved. */
};

void call_path_take_stack(struct thread *thread, const struct stack_record *record);

/** Hangs the path that a record names below the thread's innermost scope. */
struct caller call_path_resolve(struct thread *thread, uint64_t id, const struct path_rules *rules,
				uint64_t time);
/** Whether any of its frames is the program's. */
bool call_path_has_program(const struct call_path *path);
void call_paths_deinit(struct call_paths *paths);
