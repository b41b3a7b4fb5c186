#include "writer/drain/call_paths.h"

#include "writer/drain/model.h"

#define MAX_PATH_NODES (1 << 16)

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

static struct call_path *path_of_range(const struct frame_range *range)
{
	struct call_path *path = xcalloc(1, sizeof(*path) + range->count * sizeof(*path->sites));
	path->truncated = range->truncated;
	path->count = range->count;
	for (size_t i = 0; i < range->count; i++) {
		const struct frame *frame = &range->frames[range->count - 1 - i];
		path->sites[i] = (struct site){ frame->module, frame->offset };
	}
	return path;
}

/** @return false if the cache is full. */
static bool publish(struct call_paths *paths, const struct sent_stack *stack, uint32_t id,
		    const struct frame *frames, size_t count)
{
	size_t start = max_u64(paths->cache_used, sizeof(struct path_cache));
	size_t end = start + sizeof(struct path_entry) + count * sizeof(struct path_check);
	if (end > paths->cache_size)
		return false;
	paths->cache_used = end;
	struct path_entry *entry = path_entry_at(paths->cache, (uint32_t)start);
	size_t checks = 0;
	for (const struct frame *frame = frames; frame < frames + count; frame++) {
		uint64_t distance = frame->return_slot - stack->sp;
		if (frame->return_slot && distance < stack->bytes.count)
			entry->checks[checks++] =
				(struct path_check){ distance, frame->return_address };
	}
	_Atomic uint32_t *bucket = &paths->cache->buckets[stack->key % PATH_BUCKETS];
	*entry = (struct path_entry){ stack->key, *bucket, id, checks };
	atomic_store_explicit(bucket, (uint32_t)start, memory_order_release);
	return true;
}

/** @return The id, or NO_PATH after setting paths->uncached. */
static uint64_t learn(struct thread *thread, frame_selector *select)
{
	struct call_paths *paths = &thread->model->call_paths;
	const struct sent_stack *stack = &thread->sent_stack;
	uint64_t registers[UNWIND_MAX_REGISTERS];
	unwind_set_registers(registers, stack->pc, stack->sp, stack->fp);
	struct frame *frames = thread->model->frames;
	enum unwind_end end;
	size_t count = unwind_stack(
		thread->process->space,
		&(struct stack_copy){ registers, stack->bytes.items, stack->bytes.count }, frames,
		MAX_FRAMES, &end);
	tracer_frames_remove(&thread->model->own_calls, frames, &count);
	struct frame_range range = { frames, count, .truncated = end != UNWIND_WHOLE };
	select(thread, &range);
	if (range.ignores_outer_frames)
		count = (size_t)(range.frames + range.count - frames);

	/* The thread goes on sending the same stack until it finds it in the cache. */
	uint64_t digest = count;
	for (size_t i = 0; i < count; i++)
		digest = path_hash(digest, frames[i].return_address);
	uint64_t id = table_get(&paths->ids, stack->key, digest);
	if (id)
		return id;
	id = paths->by_id.count + 1;
	if (!publish(paths, stack, (uint32_t)id, frames, count)) {
		paths->uncached = path_of_range(&range);
		return NO_PATH;
	}
	array_append(&paths->by_id, path_of_range(&range));
	table_put(&paths->ids, stack->key, digest, id);
	return id;
}

const struct call_path *call_path_get(struct thread *thread, uint64_t *id, frame_selector *select)
{
	struct call_paths *paths = &thread->model->call_paths;
	if (unlikely(*id == PATH_SENT && thread->sent_stack.bytes.count)) {
		free(paths->uncached);
		paths->uncached = NULL;
		*id = learn(thread, select);
		thread->sent_stack.bytes.count = 0;
		if (*id == NO_PATH)
			return paths->uncached;
	}
	if (*id > paths->by_id.count)
		*id = NO_PATH;
	return *id == NO_PATH ? NULL : paths->by_id.items[*id - 1];
}

static uint32_t add_nodes(struct model *model, uint32_t node, const struct call_path *path)
{
	if (path->truncated)
		node = catalog_node(&model->catalog, node, model->truncated_region,
				    (struct site){ 0 });
	for (size_t i = 0; i < path->count; i++)
		node = catalog_node(&model->catalog, node, 0, path->sites[i]);
	return node;
}

uint32_t call_path_node(struct model *model, uint32_t outer, const struct call_path *path,
			uint64_t id)
{
	if (unlikely(id == NO_PATH))
		return path ? add_nodes(model, outer, path) : outer;
	struct table *nodes = &model->call_paths.nodes;
	uint64_t known = table_get(nodes, id, outer);
	if (unlikely(!known)) {
		if (nodes->count >= MAX_PATH_NODES)
			table_free(nodes);
		known = (uint64_t)add_nodes(model, outer, path) + 1;
		table_put(nodes, id, outer, known);
	}
	return (uint32_t)(known - 1);
}

size_t call_path_shared_frames(const struct call_path *path, const struct frame *frames,
			       size_t count)
{
	size_t shared = 0;
	for (; shared < path->count && shared + 1 < count; shared++) {
		const struct frame *frame = &frames[count - 1 - shared];
		if (frame->module != path->sites[shared].module ||
		    frame->offset != path->sites[shared].offset)
			break;
	}
	return shared;
}

void call_paths_deinit(struct call_paths *paths)
{
	array_for_each (path, &paths->by_id)
		free(*path);
	array_free(&paths->by_id);
	table_free(&paths->ids);
	table_free(&paths->nodes);
	free(paths->uncached);
}
