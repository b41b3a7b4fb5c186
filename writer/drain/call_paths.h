/* Unwinds the stacks that the library sends, and keeps the cache by which it recognises them. */
#pragma once

#include "common/path_cache.h"
#include "writer/drain/catalog.h"

struct model;
struct thread;

/** The frames of a stack that matter to one use of it, outermost first. */
struct call_path {
	bool truncated;
	size_t count;
	struct site sites[];
};

/** The copy of a thread's stack that precedes a record with PATH_SENT. */
struct sent_stack {
	ARRAY(char) bytes;
	uint64_t key, pc, sp, fp;
};

struct call_paths {
	struct path_cache *cache;
	size_t cache_size, cache_used;
	ARRAY(struct call_path *) by_id;
	struct table ids;
	struct table nodes; /**< By id and outer node, to the innermost node plus 1. */
	struct call_path *uncached;
};

/** Frames innermost first. */
struct frame_range {
	const struct frame *frames;
	size_t count;
	bool truncated;
	bool ignores_outer_frames; /**< They need not match for a stack to be the same. */
};

/** Narrows a whole stack to what matters. */
typedef void frame_selector(const struct thread *thread, struct frame_range *range);

void call_path_take_stack(struct thread *thread, const struct stack_record *record);

/**
 * @param id As in the record. Becomes the path's, or NO_PATH if the result lasts only until the
 *           next call.
 * @return NULL if there is none.
 */
const struct call_path *call_path_get(struct thread *thread, uint64_t *id, frame_selector *select);

/** Hangs what call_path_get() gave below the node @p outer. @return The innermost node. */
uint32_t call_path_node(struct model *model, uint32_t outer, const struct call_path *path,
			uint64_t id);

/** How many outer frames of a stack are the path's first. The innermost frame never counts. */
size_t call_path_shared_frames(const struct call_path *path, const struct frame *frames,
			       size_t count);
void call_paths_deinit(struct call_paths *paths);
