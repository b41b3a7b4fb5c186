#include "writer/drain/call_paths.h"

#include "writer/drain/openmp/openmp.h"
#include "writer/drain/stacks.h"
#include "writer/drain/timeline.h"

#define MAX_TABLE_ENTRIES (1 << 16)
/** The library tries the paths of a key one by one. Past this many, one stands for all. */
#define MAX_VARIANTS 128
/** A path that a full cache has refused so often is worth learning the others again. */
#define HOT_PATH_COPIES 64

_Static_assert(sizeof(struct call_path_entry) + MAX_FRAMES * sizeof(struct call_path_check) <=
		       CALL_PATH_CHUNK_SIZE,
	       "any path fits");

void call_path_take_stack(struct thread *thread, const struct stack_record *record)
{
	struct sent_stack *stack = &thread->sent_stack;
	size_t size = record->header.size - sizeof(*record);
	if (record->header.detail == 0) {
		stack->bytes.count = 0;
		*stack = (struct sent_stack){ stack->bytes, record->key, record->pc, record->sp,
					      record->fp };
	}
	size_t total = stack->bytes.count + size;
	if (!size || record->header.detail != stack->bytes.count || total > MAX_SENT_STACK)
		return;
	array_reserve(&stack->bytes, total);
	memcpy(stack->bytes.items + stack->bytes.count, record->bytes, size);
	stack->bytes.count = total;
}

/** Fills model->frames. @return How many there are. */
static size_t unwind_sent_stack(struct thread *thread, uint64_t time, enum unwind_end *end_ret)
{
	const struct sent_stack *stack = &thread->sent_stack;
	uint64_t registers[UNWIND_MAX_REGISTERS];
	unwind_set_registers(registers, stack->pc, stack->sp, stack->fp);
	struct stack_copy copy = { registers, stack->bytes.items, stack->bytes.count };
	return stack_unwind(thread->model, thread->process, &copy, time, end_ret);
}

static void drop_called_runtime(struct call_path *path, const struct path_rules *rules)
{
	size_t dropped = 0;
	while (rules->is_called_runtime && dropped < path->count &&
	       rules->is_called_runtime(path->frames[dropped].module))
		dropped++;
	path->count -= dropped;
	memmove(path->frames, path->frames + dropped, path->count * sizeof(*path->frames));
}

static void keep_innermost(struct call_path *path, size_t count)
{
	if (count >= path->count)
		return;
	path->count = count;
	path->truncated = true;
}

/** The flush at exit has no caller but libc, and then gets the outermost frame. */
static size_t frame_with_line(const struct call_path *path)
{
	static const char *const libraries[] = { "libc", "libstdc++", "libc++", "libgfortran" };
	size_t i = 0;
	while (i + 1 < path->count &&
	       module_is_one_of(path->frames[i].module, libraries, COUNT_OF(libraries)))
		i++;
	return i;
}

static struct call_path *path_create(struct thread *thread, size_t unwound, bool truncated,
				     const struct path_rules *rules, uint64_t time)
{
	struct model *model = thread->model;
	struct call_path *path = xcalloc(1, sizeof(*path) + unwound * sizeof(*path->frames));
	memcpy(path->frames, model->frames, unwound * sizeof(*path->frames));
	path->count = unwound;
	path->truncated = truncated;
	tracer_frames_remove(&model->own_calls, path->frames, &path->count);
	drop_called_runtime(path, rules);
	if (!path->count)
		return path;

	/* The runtime's frame stays, as it marks the body's start. How it got there is no matter.
	 */
	size_t in_body = path->count;
	if (openmp_runs_body(thread) && openmp_keep_body(path->frames, &in_body))
		keep_innermost(path, in_body + 1);
	size_t line = frame_with_line(path);
	if (path->count > rules->max_frames ||
	    hash_map_get(&model->call_paths.variants, thread->sent_stack.key, 0) >= MAX_VARIANTS)
		keep_innermost(path, line + 1);
	path->site = frame_site(model, thread->process, &path->frames[line], time);
	path->anchor = anchor_at(path->frames, path->count);
	return xreallocarray(path, 1, sizeof(*path) + path->count * sizeof(*path->frames));
}

/** @return How many of the unwound frames must match for a stack to have this path. */
static size_t count_checks(const struct call_path *path, const struct frame *frames, size_t unwound)
{
	if (!path->count)
		return unwound;
	uint64_t last_slot = path->frames[path->count - 1].return_slot;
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
	if (paths->copies.count >= MAX_TABLE_ENTRIES) {
		hash_map_free(&paths->copies);
		hash_map_free(&paths->variants);
	}
	hash_map_put(&paths->copies, key, digest, 1);
	hash_map_put(&paths->variants, key, 0, hash_map_get(&paths->variants, key, 0) + 1);
	return copies;
}

static void generation_free(struct path_generation *generation)
{
	array_for_each (path, &generation->paths)
		free(*path);
	array_free(&generation->paths);
}

static uint64_t last_id(const struct path_generation *generation)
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
	paths->current = (struct path_generation){ .ids_before = last_id(&paths->previous) };
	hash_map_free(&paths->ids);
	hash_map_free(&paths->copies);
	hash_map_free(&paths->variants);
}

/** @return The id, or NO_CALL_PATH if the path is only in paths->uncached. */
static uint64_t learn(struct thread *thread, const struct path_rules *rules, uint64_t time)
{
	struct call_paths *paths = &thread->model->call_paths;
	const struct sent_stack *stack = &thread->sent_stack;
	const struct frame *frames = thread->model->frames;
	enum unwind_end end;
	size_t unwound = unwind_sent_stack(thread, time, &end);
	free(paths->uncached);
	paths->uncached = path_create(thread, unwound, end != UNWIND_WHOLE, rules, time);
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
static const struct call_path *find_path(struct thread *thread, uint64_t *id,
					 const struct path_rules *rules, uint64_t time)
{
	struct call_paths *paths = &thread->model->call_paths;
	if (unlikely(*id == CALL_PATH_SENT && thread->sent_stack.bytes.count)) {
		*id = learn(thread, rules, time);
		thread->sent_stack.bytes.count = 0;
		if (*id == NO_CALL_PATH)
			return paths->uncached;
	}
	const struct path_generation *generation =
		likely(*id > paths->current.ids_before) ? &paths->current : &paths->previous;
	if (*id <= generation->ids_before || *id > last_id(generation))
		return NULL;
	return generation->paths.items[*id - generation->ids_before - 1];
}

bool call_path_has_program(const struct call_path *path)
{
	for (size_t i = 0; i < path->count; i++) {
		if (owner_of(path->frames[i].module) == OWNER_PROGRAM)
			return true;
	}
	return false;
}

static uint32_t add_nodes(struct thread *thread, const struct call_path *path, uint64_t time)
{
	struct model *model = thread->model;
	uint32_t node = timeline_node(thread);
	size_t count = path->count;
	if (!stack_trim(thread, path->frames, &count)) {
		if (path->truncated)
			node = stack_truncated(model, node);
		else if (openmp_runs_body(thread) && !call_path_has_program(path))
			return node; /* The body has jumped here, and left no frame. */
	}
	while (count--) {
		struct site site = frame_site(model, thread->process, &path->frames[count], time);
		node = catalog_node(&model->catalog, node, 0, site);
	}
	return node;
}

static uint32_t cached_node(struct thread *thread, const struct call_path *path, uint64_t id,
			    uint64_t time)
{
	struct hash_map *nodes = &thread->model->call_paths.nodes;
	uint32_t outer = timeline_node(thread);
	uint64_t known = hash_map_get(nodes, id, outer);
	if (unlikely(!known)) {
		if (nodes->count >= MAX_TABLE_ENTRIES)
			hash_map_free(nodes);
		known = (uint64_t)add_nodes(thread, path, time) + 1;
		hash_map_put(nodes, id, outer, known);
	}
	return (uint32_t)(known - 1);
}

struct caller call_path_resolve(struct thread *thread, uint64_t id, const struct path_rules *rules,
				uint64_t time)
{
	const struct call_path *path = find_path(thread, &id, rules, time);
	if (!path) {
		uint32_t node = timeline_node(thread);
		if (unlikely(id == CALL_PATH_UNKNOWN) && node == ROOT_NODE)
			node = stack_truncated(thread->model, node);
		return (struct caller){ .node = node };
	}
	openmp_end_left_single(thread, path->frames, path->count, time);
	uint32_t node = id == NO_CALL_PATH ? add_nodes(thread, path, time)
					   : cached_node(thread, path, id, time);
	return (struct caller){ node, path->anchor, path };
}

void call_paths_deinit(struct call_paths *paths)
{
	generation_free(&paths->current);
	generation_free(&paths->previous);
	hash_map_free(&paths->ids);
	hash_map_free(&paths->copies);
	hash_map_free(&paths->variants);
	hash_map_free(&paths->nodes);
	free(paths->uncached);
}
