#include "writer/drain/core/call_paths.h"

#include "writer/drain/core/entry_frame.h"
#include "writer/drain/core/stacks.h"
#include "writer/drain/core/timeline.h"

#define MAX_MAP_ENTRIES (1 << 16)
/** The library tries the paths of a key one by one. Past this many, one stands for all. */
#define MAX_VARIANTS 128
/** A path that a full cache has refused so often is worth learning the others again. */
#define HOT_PATH_COPIES 64

_Static_assert(sizeof(struct call_path_entry) + MAX_FRAMES * sizeof(struct call_path_check) <=
		       CALL_PATH_CHUNK_SIZE,
	       "any path fits");

/** The paths that the cache has held between two times that it was emptied. */
struct cache_generation {
	uint64_t ids_before;
	ARRAY(struct call_path *) paths; /**< In the order of their ids. */
};

struct call_paths {
	struct call_path_cache *cache;
	size_t cache_size, cache_used;
	/** Records that are still in the rings may name a path of the previous one. */
	struct cache_generation current, previous;
	struct hash_map ids;	  /**< By key and digest. */
	struct hash_map copies;	  /**< The same, to how often one outside the cache was sent. */
	struct hash_map variants; /**< By key, how many paths have been seen. */
	struct hash_map nodes;	  /**< By id and outer node, to the innermost node plus 1. */
	struct call_path *uncached;
};

struct call_paths *call_paths_create(const struct drain_setup *setup)
{
	struct call_paths *paths = xcalloc(1, sizeof(*paths));
	paths->cache = (void *)((char *)setup->shm + shm_header_size(setup->settings));
	paths->cache_size = setup->settings->call_path_cache_size;
	return paths;
}

void call_path_take_stack(struct thread *thread, const void *data)
{
	const struct stack_record *record = data;
	struct sent_stack *stack = &thread->sent_stack;
	size_t size = record->header.size - sizeof(*record);
	if (record->header.detail == 0) {
		stack->bytes.count = 0;
		*stack = (struct sent_stack){ .bytes = stack->bytes,
					      .key = record->key,
					      .pc = record->pc,
					      .sp = record->sp,
					      .fp = record->fp };
	}
	size_t total = stack->bytes.count + size;
	if (!size || record->header.detail != stack->bytes.count || total > MAX_SENT_STACK)
		return;
	array_reserve(&stack->bytes, total);
	memcpy(stack->bytes.items + stack->bytes.count, record->bytes, size);
	stack->bytes.count = total;
}

/** Fills state->frames. @return How many there are. */
static size_t unwind_sent_stack(struct thread *thread, uint64_t time, enum unwind_end *end_ret)
{
	const struct sent_stack *stack = &thread->sent_stack;
	uint64_t registers[UNWIND_MAX_REGISTERS];
	unwind_set_registers(registers, stack->pc, stack->sp, stack->fp);
	struct stack_copy copy = { registers, stack->bytes.items, stack->bytes.count };
	return stack_unwind(thread->process, &copy, time, end_ret);
}

static void drop_called_runtime(struct call_path *call_path, const struct call_path_rules *rules)
{
	size_t dropped = 0;
	while (rules->is_called_runtime && dropped < call_path->count &&
	       rules->is_called_runtime(call_path->frames[dropped].dso))
		dropped++;
	call_path->count -= dropped;
	memmove(call_path->frames, call_path->frames + dropped,
		call_path->count * sizeof(*call_path->frames));
}

static void keep_innermost(struct call_path *call_path, size_t count)
{
	if (count >= call_path->count)
		return;
	call_path->count = count;
	call_path->truncated = true;
}

/** The flush at exit has no caller but libc, and then gets the outermost frame. */
static size_t frame_with_line(const struct call_path *call_path)
{
	static const char *const libraries[] = { "libc", "libstdc++", "libc++", "libgfortran" };
	size_t i = 0;
	while (i + 1 < call_path->count &&
	       dso_is_one_of(call_path->frames[i].dso, libraries, COUNT_OF(libraries)))
		i++;
	return i;
}

static struct call_path *call_path_create(struct thread *thread, size_t unwound, bool truncated,
					  const struct call_path_rules *rules, uint64_t time)
{
	struct drain_state *state = thread->state;
	struct call_path *call_path =
		xcalloc(1, sizeof(*call_path) + unwound * sizeof(*call_path->frames));
	memcpy(call_path->frames, state->frames, unwound * sizeof(*call_path->frames));
	call_path->count = unwound;
	call_path->truncated = truncated;
	tracer_frames_remove(&state->own_calls, call_path->frames, &call_path->count);
	drop_called_runtime(call_path, rules);
	if (!call_path->count)
		return call_path;

	/* One frame of the runtime stays, as it marks the start of the body. */
	size_t in_body = call_path->count;
	if (thread_runs_body(thread) && stack_keep_body(call_path->frames, &in_body))
		keep_innermost(call_path, in_body + 1);
	size_t line = frame_with_line(call_path);
	if (call_path->count > rules->max_frames ||
	    hash_map_get(&state->call_paths->variants, thread->sent_stack.key, 0) >= MAX_VARIANTS)
		keep_innermost(call_path, line + 1);
	call_path->address = frame_address(thread->process, &call_path->frames[line], time);
	call_path->entry_frame = entry_frame_at(call_path->frames, call_path->count);
	return xreallocarray(call_path, 1,
			     sizeof(*call_path) + call_path->count * sizeof(*call_path->frames));
}

/** @return How many of the unwound frames must match for a stack to have this path. */
static size_t count_checks(const struct call_path *call_path, const struct frame *frames,
			   size_t unwound)
{
	if (!call_path->count)
		return unwound;
	uint64_t last_slot = call_path->frames[call_path->count - 1].return_slot;
	size_t count = unwound;
	while (count > 1 && frames[count - 1].return_slot != last_slot)
		count--;
	return count;
}

static size_t entry_size(size_t check_count)
{
	return sizeof(struct call_path_entry) + check_count * sizeof(struct call_path_check);
}

/** @return false if the cache is full. */
static bool publish(struct call_paths *paths, const struct sent_stack *stack, uint32_t id,
		    const struct frame *frames, size_t count)
{
	size_t start = max_u64(paths->cache_used, sizeof(struct call_path_cache));
	size_t size = entry_size(count);
	if (start % CALL_PATH_CHUNK_SIZE + size > CALL_PATH_CHUNK_SIZE)
		start = align_up(start, CALL_PATH_CHUNK_SIZE);
	size_t end = start + size;
	if (end > min_u64(paths->cache_size, MAX_CALL_PATH_CHUNKS * CALL_PATH_CHUNK_SIZE)) {
		if (paths->cache_size)
			paths->cache->is_full = true;
		return false;
	}
	paths->cache_used = end;
	struct call_path_entry *entry = (struct call_path_entry *)((char *)paths->cache + start);
	size_t checks = 0;
	for (const struct frame *frame = frames; frame < frames + count; frame++) {
		uint64_t distance = frame->return_slot - stack->sp;
		if (frame->return_slot && distance < stack->bytes.count)
			entry->checks[checks++] =
				(struct call_path_check){ distance, frame->return_address };
	}
	_Atomic uint32_t *bucket = &paths->cache->buckets[stack->key % CALL_PATH_BUCKETS];
	*entry = (struct call_path_entry){ stack->key, *bucket, id, checks };
	atomic_store_explicit(bucket, (uint32_t)start, memory_order_release);
	return true;
}

/** @return How often the path has been sent. */
static uint64_t count_copy(struct call_paths *paths, uint64_t key, uint64_t digest)
{
	uint64_t copies = hash_map_get(&paths->copies, key, digest) + 1;
	if (copies > 1) {
		hash_map_put(&paths->copies, key, digest, copies);
		return copies;
	}
	if (paths->copies.count >= MAX_MAP_ENTRIES) {
		hash_map_free(&paths->copies);
		hash_map_free(&paths->variants);
	}
	hash_map_put(&paths->copies, key, digest, 1);
	hash_map_put(&paths->variants, key, 0, hash_map_get(&paths->variants, key, 0) + 1);
	return copies;
}

static void generation_free(struct cache_generation *generation)
{
	array_for_each (call_path, &generation->paths)
		free(*call_path);
	array_free(&generation->paths);
}

static uint64_t last_id(const struct cache_generation *generation)
{
	return generation->ids_before + generation->paths.count;
}

static void empty_cache(struct call_paths *paths)
{
	for (size_t i = 0; i < CALL_PATH_BUCKETS; i++)
		paths->cache->buckets[i] = 0;
	paths->cache->generation++;
	atomic_thread_fence(memory_order_release);
	paths->cache->is_full = false;
	paths->cache_used = 0;
	generation_free(&paths->previous);
	paths->previous = paths->current;
	paths->current = (struct cache_generation){ .ids_before = last_id(&paths->previous) };
	hash_map_free(&paths->ids);
	hash_map_free(&paths->copies);
	hash_map_free(&paths->variants);
}

/** @return The id, or NO_CALL_PATH if the path is only in paths->uncached. */
static uint64_t learn(struct thread *thread, const struct call_path_rules *rules, uint64_t time)
{
	struct call_paths *paths = thread->state->call_paths;
	const struct sent_stack *stack = &thread->sent_stack;
	const struct frame *frames = thread->state->frames;
	enum unwind_end end;
	size_t unwound = unwind_sent_stack(thread, time, &end);
	free(paths->uncached);
	paths->uncached = call_path_create(thread, unwound, end != UNWIND_WHOLE, rules, time);
	size_t checks = count_checks(paths->uncached, frames, unwound);

	/* The thread goes on sending the same stack until it finds it in the cache. */
	uint64_t digest = checks;
	for (size_t i = 0; i < checks; i++)
		digest = call_path_hash(call_path_hash(digest, frames[i].return_address),
					frames[i].return_slot);
	uint64_t id = hash_map_get(&paths->ids, stack->key, digest);
	if (id)
		return id;
	/* Most paths of a short process occur once, and must not fill the cache. */
	uint64_t copies = count_copy(paths, stack->key, digest);
	id = last_id(&paths->current) + 1;
	if (copies == 1 || id >= CALL_PATH_UNKNOWN)
		return NO_CALL_PATH;
	if (!publish(paths, stack, (uint32_t)id, frames, checks)) {
		bool could_fit =
			entry_size(checks) + sizeof(struct call_path_cache) <= paths->cache_size;
		if (copies >= HOT_PATH_COPIES && could_fit)
			empty_cache(paths);
		return NO_CALL_PATH;
	}
	array_append(&paths->current.paths, paths->uncached);
	paths->uncached = NULL;
	hash_map_put(&paths->ids, stack->key, digest, id);
	return id;
}

/** @param id Becomes the path's own, or NO_CALL_PATH for one that is not cached. */
static const struct call_path *find_call_path(struct thread *thread, uint64_t *id,
					      const struct call_path_rules *rules, uint64_t time)
{
	struct call_paths *paths = thread->state->call_paths;
	if (unlikely(*id == CALL_PATH_SENT && thread->sent_stack.bytes.count)) {
		*id = learn(thread, rules, time);
		thread->sent_stack.bytes.count = 0;
		if (*id == NO_CALL_PATH)
			return paths->uncached;
	}
	const struct cache_generation *generation =
		likely(*id > paths->current.ids_before) ? &paths->current : &paths->previous;
	if (*id <= generation->ids_before || *id > last_id(generation))
		return NULL;
	return generation->paths.items[*id - generation->ids_before - 1];
}

bool call_path_has_program(const struct call_path *call_path)
{
	for (size_t i = 0; i < call_path->count; i++) {
		if (owner_of(call_path->frames[i].dso) == OWNER_PROGRAM)
			return true;
	}
	return false;
}

static uint32_t add_nodes(struct thread *thread, const struct call_path *call_path, uint64_t time)
{
	struct drain_state *state = thread->state;
	uint32_t node = timeline_node(thread);
	size_t count = call_path->count;
	if (!stack_trim(thread, call_path->frames, &count)) {
		if (call_path->truncated)
			node = stack_truncated(state, node);
		else if (thread_runs_body(thread) && !call_path_has_program(call_path))
			return node; /* The body has jumped here, and left no frame. */
	}
	while (count--) {
		struct code_address address =
			frame_address(thread->process, &call_path->frames[count], time);
		node = defs_node(&state->defs, node, 0, address);
	}
	return node;
}

static uint32_t cached_node(struct thread *thread, const struct call_path *call_path, uint64_t id,
			    uint64_t time)
{
	struct hash_map *nodes = &thread->state->call_paths->nodes;
	uint32_t outer = timeline_node(thread);
	uint64_t known = hash_map_get(nodes, id, outer);
	if (unlikely(!known)) {
		if (nodes->count >= MAX_MAP_ENTRIES)
			hash_map_free(nodes);
		known = (uint64_t)add_nodes(thread, call_path, time) + 1;
		hash_map_put(nodes, id, outer, known);
	}
	return (uint32_t)(known - 1);
}

struct caller call_path_resolve(struct thread *thread, uint64_t id,
				const struct call_path_rules *rules, uint64_t time)
{
	const struct call_path *call_path = find_call_path(thread, &id, rules, time);
	if (!call_path) {
		uint32_t node = timeline_node(thread);
		if (unlikely(id == CALL_PATH_UNKNOWN) && node == ROOT_NODE)
			node = stack_truncated(thread->state, node);
		return (struct caller){ .node = node };
	}
	scope_end_if_returned(thread, call_path->frames, call_path->count, time);
	uint32_t node = id == NO_CALL_PATH ? add_nodes(thread, call_path, time)
					   : cached_node(thread, call_path, id, time);
	return (struct caller){ node, call_path->entry_frame, call_path };
}

void call_paths_destroy(struct call_paths *paths)
{
	generation_free(&paths->current);
	generation_free(&paths->previous);
	hash_map_free(&paths->ids);
	hash_map_free(&paths->copies);
	hash_map_free(&paths->variants);
	hash_map_free(&paths->nodes);
	free(paths->uncached);
	free(paths);
}
