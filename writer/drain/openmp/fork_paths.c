/* The call paths that regions are forked from, and the parts of stacks that they make redundant. */
#include "common/path_cache.h"
#include "writer/drain/openmp/parts.h"

#define MAX_PATH_NODES (1 << 16)

static bool is_named(const struct module *module, const char *const *prefixes, size_t count)
{
	const char *name = basename(module->path);
	for (size_t i = 0; i < count; i++) {
		size_t length = strlen(prefixes[i]);
		if (!strncmp(name, prefixes[i], length) && strchr(".-", name[length]))
			return true;
	}
	return false;
}

enum code_owner owner_of(struct module *module)
{
	static const char *const runtimes[] = { "liblo2s_preload", "libgomp", "libomp",
						"libiomp5" };
	static const char *const system[] = { "libc", "libpthread", "ld", "[vdso]" };
	if (!module)
		return OWNER_PROGRAM;
	if (likely(module->traits))
		return module->traits;
	module->traits = OWNER_PROGRAM;
	if (is_named(module, runtimes, COUNT_OF(runtimes)))
		module->traits = OWNER_RUNTIME;
	else if (is_named(module, system, COUNT_OF(system)))
		module->traits = OWNER_SYSTEM;
	return module->traits;
}

/** The scope of the team of the innermost parallel region; NULL outside any. */
static const struct scope *parallel_team_scope(const struct thread *thread)
{
	for (size_t i = thread->scopes.count; i-- > 1;) {
		const struct scope *scope = &thread->scopes.items[i];
		if (scope->type == SCOPE_CONSTRUCT && scope->key == OMP_PARALLEL &&
		    scope[-1].type == SCOPE_TEAM)
			return scope - 1;
	}
	return NULL;
}

/** Cuts where a runtime last called the program. @return Whether it did. */
static bool keep_body(const struct frame *frames, size_t *count)
{
	for (size_t i = 1; i < *count; i++) {
		if (owner_of(frames[i].module) == OWNER_RUNTIME &&
		    owner_of(frames[i - 1].module) == OWNER_PROGRAM) {
			*count = i;
			return true;
		}
	}
	return false;
}

static bool starts_with_path(const struct frame *frames, size_t count, const struct fork_path *path)
{
	for (size_t i = 0; i < path->count; i++) {
		if (i + 1 >= count || frames[count - 1 - i].module != path->sites[i].module ||
		    frames[count - 1 - i].offset != path->sites[i].offset)
			return false;
	}
	return true;
}

bool openmp_trim_stack(const struct thread *thread, const struct frame *frames, size_t *count)
{
	const struct scope *member = parallel_team_scope(thread);
	if (!member)
		return false;
	bool in_body = keep_body(frames, count);
	/* What was found may be the body of an enclosing region, up to the fork of this one. */
	const struct fork_path *path = member->key == 0 ? member->team->path : NULL;
	if (path && path->count && starts_with_path(frames, *count, path) &&
	    owner_of(frames[*count - path->count - 1].module) == OWNER_RUNTIME) {
		*count -= path->count;
		return true;
	}
	if (in_body)
		return true;
	/* In the runtime itself: keep its frames, without those that led to it. */
	size_t outermost = *count;
	while (outermost && owner_of(frames[outermost - 1].module) != OWNER_RUNTIME)
		outermost--;
	if (outermost)
		*count = outermost;
	return outermost;
}

void fork_path_take_stack(struct thread *thread, const struct stack_record *record)
{
	struct openmp_thread *state = &thread->openmp;
	size_t size = record->header.size - sizeof(*record);
	if (record->header.detail == 0) {
		state->stack.count = 0;
		state->stack_key = record->key;
		state->stack_registers[0] = record->pc;
		state->stack_registers[1] = record->sp;
		state->stack_registers[2] = record->fp;
	}
	if (!size || record->header.detail != state->stack.count ||
	    state->stack.count + size > MAX_FORK_STACK)
		return;
	array_reserve(&state->stack, state->stack.count + size);
	memcpy(state->stack.items + state->stack.count, record->bytes, size);
	state->stack.count += size;
}

static struct fork_path *path_of_frames(const struct thread *thread, const struct frame *frames,
					size_t count, enum unwind_end end)
{
	/* The fork's own frames, in our library and the runtime, would look like a body's start. */
	while (count && owner_of(frames->module) == OWNER_RUNTIME)
		frames++, count--;
	bool whole = end == UNWIND_WHOLE;
	if (parallel_team_scope(thread) && !keep_body(frames, &count) && whole)
		count = 0; /* The enclosing body has jumped to the fork, and left no frame. */
	else if (parallel_team_scope(thread))
		whole = true;
	struct fork_path *path = xcalloc(1, sizeof(*path) + count * sizeof(*path->sites));
	path->truncated = !whole;
	path->count = count;
	for (size_t i = 0; i < count; i++)
		path->sites[i] =
			(struct site){ frames[count - 1 - i].module, frames[count - 1 - i].offset };
	return path;
}

/** @return false if the cache is full. */
static bool publish(struct thread *thread, uint32_t id, const struct frame *frames, size_t count)
{
	struct openmp_model *state = &thread->model->openmp;
	uint64_t key = thread->openmp.stack_key, sp = thread->openmp.stack_registers[1];
	size_t start = max_u64(state->cache_used, sizeof(struct path_cache));
	size_t size = sizeof(struct path_entry) + count * sizeof(struct path_check);
	if (start + size > state->cache_size)
		return false;
	state->cache_used = start + size;
	_Atomic uint32_t *bucket = &state->cache->buckets[key % PATH_BUCKETS];
	struct path_entry *entry = path_entry_at(state->cache, (uint32_t)start);
	size_t checks = 0;
	for (const struct frame *frame = frames; frame < frames + count; frame++) {
		if (frame->return_slot >= sp &&
		    frame->return_slot - sp < thread->openmp.stack.count)
			entry->checks[checks++] = (struct path_check){ frame->return_slot - sp,
								       frame->return_address };
	}
	*entry = (struct path_entry){ key, *bucket, id, checks };
	atomic_store_explicit(bucket, (uint32_t)start, memory_order_release);
	return true;
}

/** @return The path's id, or NO_PATH if the team has been given one of its own. */
static uint64_t learn_path(struct thread *thread, struct team *team)
{
	struct model *model = thread->model;
	struct openmp_thread *sent = &thread->openmp;
	uint64_t registers[UNWIND_MAX_REGISTERS];
	unwind_set_registers(registers, sent->stack_registers[0], sent->stack_registers[1],
			     sent->stack_registers[2]);
	enum unwind_end end;
	size_t count = unwind_stack(
		thread->process->space,
		&(struct stack_copy){ registers, sent->stack.items, sent->stack.count },
		model->frames, MAX_FRAMES, &end);
	/* The thread goes on sending the same stack until it finds it in the cache. */
	uint64_t digest = count;
	for (size_t i = 0; i < count; i++)
		digest = (digest ^ digest >> 29 ^ model->frames[i].return_address) *
			 0x9e3779b97f4a7c15;
	uint64_t id = table_get(&model->openmp.path_ids, sent->stack_key, digest);
	if (id)
		return id;
	struct fork_path *path = path_of_frames(thread, model->frames, count, end);
	id = model->openmp.paths.count + 1;
	if (!publish(thread, (uint32_t)id, model->frames, count)) {
		team->path = path;
		team->owns_path = true;
		return NO_PATH;
	}
	array_append(&model->openmp.paths, path);
	table_put(&model->openmp.path_ids, sent->stack_key, digest, id);
	return id;
}

static uint32_t node_of_path(struct model *model, uint32_t node, const struct fork_path *path)
{
	if (path->truncated)
		node = catalog_node(&model->catalog, node, model->truncated_region,
				    (struct site){ 0 });
	for (size_t i = 0; i < path->count; i++)
		node = catalog_node(&model->catalog, node, 0, path->sites[i]);
	return node;
}

void fork_path_assign(struct thread *thread, struct team *team, uint64_t path_id)
{
	struct model *model = thread->model;
	struct openmp_model *state = &model->openmp;
	if (unlikely(team->owns_path))
		free(team->path);
	team->path = NULL;
	team->owns_path = false;
	if (unlikely(path_id == PATH_SENT)) {
		path_id = thread->openmp.stack.count ? learn_path(thread, team) : NO_PATH;
		thread->openmp.stack.count = 0;
	}
	uint32_t outer = timeline_node(thread);
	if (path_id == NO_PATH || path_id > state->paths.count) {
		team->base_node = team->path ? node_of_path(model, outer, team->path) : outer;
		return;
	}
	team->path = state->paths.items[path_id - 1];
	uint64_t known = table_get(&state->path_nodes, path_id, outer);
	if (unlikely(!known)) {
		if (state->path_nodes.count >= MAX_PATH_NODES)
			table_free(&state->path_nodes);
		known = (uint64_t)node_of_path(model, outer, team->path) + 1;
		table_put(&state->path_nodes, path_id, outer, known);
	}
	team->base_node = (uint32_t)(known - 1);
}

void openmp_deinit(struct model *model)
{
	array_for_each (path, &model->openmp.paths)
		free(*path);
	array_free(&model->openmp.paths);
	table_free(&model->openmp.path_ids);
	table_free(&model->openmp.path_nodes);
}
