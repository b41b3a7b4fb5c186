#include "writer/drain/modules/openmp/explicit_tasks.h"

#include "writer/drain/core/entry_frame.h"
#include "writer/drain/modules/openmp/teams.h"

void task_create(struct thread *thread, const void *data)
{
	const struct omp_record *record = data;
	uint64_t time = record->header.time;
	struct caller caller = construct_caller(thread, record->header.detail, time);
	thread->openmp->last_created = (struct new_task){ record->id, timeline_node(thread),
							  caller.node, caller.entry_frame };
	const struct scope *member = team_scope_for_task(thread, time);
	struct task *task = xreallocarray(NULL, 1, sizeof(*task));
	/* 0 is the implicit task. */
	uint32_t generation = thread->openmp->tasks_created++ % UINT32_MAX + 1;
	*task = (struct task){ .creator = team_creator(thread, member),
			       .generation = generation,
			       .directive = directive_of_code(thread, record->code, time) };
	task_destroy(hash_map_get_pointer(&member->team->tasks, record->id, 0));
	hash_map_put(&member->team->tasks, record->id, 0, (uintptr_t)task);
	timeline_event(thread, SPOOL_TASK_CREATE, time, FIELDS(task->creator, task->generation));
}

static void suspend(struct thread *thread, const struct scope *own, struct task *task)
{
	task->node = own->node;
	task->entry_frame = own->entry_frame;
	task->tid = thread->tid;
	task->regions.count = 0;
	for (const struct scope *scope = own + 1;
	     scope < thread->scopes.items + thread->scopes.count; scope++) {
		struct suspended_region region = { .directive = scope->directive,
						   .node = scope->node,
						   .entry_frame = scope->entry_frame };
		if (scope->type == SCOPE_CONSTRUCT && scope->key != OMP_PARALLEL)
			region.construct = (enum omp_construct)scope->key;
		else if (scope->type == SCOPE_USER)
			region.user_region = (uint32_t)scope->key;
		else
			continue;
		array_append(&task->regions, region);
	}
}

/** The parent node of a task that starts now, and where its stack begins. */
struct task_origin {
	uint32_t base;
	struct entry_frame entry_frame;
	uint32_t interrupted; /**< The node that the thread was in. */
};

static struct task_origin origin_of(const struct thread *thread, const struct scope *running,
				    uint64_t id)
{
	const struct new_task *created = &thread->openmp->last_created;
	struct task_origin origin = { .base = created->node, .entry_frame = created->entry_frame };
	if (created->id != id || created->outer_node != timeline_node(thread))
		origin = (struct task_origin){ .base = timeline_node(thread),
					       .entry_frame = entry_frame_innermost(thread) };
	origin.interrupted = timeline_node(thread);
	/* A task is never the child of a task, so a recursion of them adds no call paths. */
	if (running)
		origin.base = running->task_base;
	return origin;
}

static void resume(struct thread *thread, uint64_t time, uint64_t id, const struct task *task,
		   const struct task_origin *origin)
{
	uint32_t node = construct_node(thread->state, origin->base, OMP_TASK, task->directive);
	/* An untied task may go on elsewhere, on a stack that its call paths do not describe. */
	bool keeps_paths = task->node == node && task->tid == thread->tid;
	struct scope *own = construct_open(thread, time, OMP_TASK, task->directive, node);
	own->task = id;
	own->task_base = origin->base;
	own->totals.interrupted = origin->interrupted;
	own->entry_frame = keeps_paths ? task->entry_frame : origin->entry_frame;
	array_for_each (region, &task->regions) {
		if (region->user_region) {
			timeline_enter(thread, time, SCOPE_USER, region->user_region,
				       region->user_region);
		} else if (keeps_paths) {
			struct scope *scope = construct_open(thread, time, region->construct,
							     region->directive, region->node);
			scope->entry_frame = region->entry_frame;
		} else {
			construct_enter(thread, time, region->construct, region->directive);
		}
	}
}

void task_switch(struct thread *thread, const void *data)
{
	const struct omp_record *record = data;
	const struct scope *member = team_scope(thread);
	if (!member)
		return;
	uint64_t time = record->header.time;
	uint32_t own_creator = team_creator(thread, member);
	struct hash_map *tasks = &member->team->tasks;
	const struct scope *running = construct_find(thread, OMP_TASK);
	if (running && running < member)
		running = NULL;
	if (running && running->task == record->id && !record->code)
		return;
	struct task_origin origin = origin_of(thread, running, record->id);
	if (running) {
		struct task *task = hash_map_get_pointer(tasks, running->task, 0);
		if (task && running->task != record->code)
			suspend(thread, running, task);
		timeline_close(thread, running, time);
	}
	struct task *finished = record->code ? hash_map_get_pointer(tasks, record->code, 0) : NULL;
	if (finished) {
		timeline_event(thread, SPOOL_TASK_COMPLETE, time,
			       FIELDS(finished->creator, finished->generation));
		hash_map_remove(tasks, record->code, 0);
		task_destroy(finished);
	}
	const struct task *next = hash_map_get_pointer(tasks, record->id, 0);
	if (next) {
		timeline_event(thread, SPOOL_TASK_SWITCH, time,
			       FIELDS(next->creator, next->generation));
		resume(thread, time, record->id, next, &origin);
	} else if (running) {
		timeline_event(thread, SPOOL_TASK_SWITCH, time, FIELDS(own_creator, 0));
	}
}
