/*
 * Explicit tasks. A suspended one leaves its regions and enters them again where it resumes. The
 * implicit task's stay open, so a task's time lies within the barrier or wait that ran it.
 */
#include "writer/drain/api/api.h"
#include "writer/drain/openmp/parts.h"

struct suspended_region {
	enum omp_construct construct;
	struct place place;
	uint32_t user_region; /**< 0 for a construct. */
	uint32_t node;
	struct anchor anchor;
};

struct task {
	uint32_t creator, generation;
	struct place place;
	/* Of its own scope, when it was last suspended; the node is 0 before that. */
	uint32_t node;
	struct anchor anchor;
	int tid;
	ARRAY(struct suspended_region) regions; /**< Those inside its own. */
};

static void task_destroy(struct task *task)
{
	if (task)
		free(task->regions.items);
	free(task);
}

void tasks_forget(struct team *team)
{
	/* libgomp drops cancelled tasks without a word. */
	if (!team->tasks.count)
		return;
	hash_map_for_each (entry, &team->tasks)
		task_destroy((void *)(uintptr_t)entry->value);
	hash_map_free(&team->tasks);
}

void task_create(struct thread *thread, const struct omp_record *record)
{
	uint64_t time = record->header.time;
	struct caller caller = construct_caller(thread, record->header.detail, time);
	thread->openmp.last_created =
		(struct new_task){ record->id, timeline_node(thread), caller.node, caller.anchor };
	const struct scope *member = team_scope_for_task(thread, time);
	struct task *task = xreallocarray(NULL, 1, sizeof(*task));
	/* 0 is the implicit task. */
	uint32_t generation = thread->openmp.tasks_created++ % UINT32_MAX + 1;
	*task = (struct task){ team_creator(thread, member), generation,
			       .place = place_of_code(thread, record->code, time) };
	task_destroy(hash_map_get_pointer(&member->team->tasks, record->id, 0));
	hash_map_put(&member->team->tasks, record->id, 0, (uintptr_t)task);
	timeline_event(thread, SPOOL_TASK_CREATE, time, FIELDS(task->creator, task->generation));
}

static void suspend(struct thread *thread, const struct scope *own, struct task *task)
{
	task->node = own->node;
	task->anchor = own->anchor;
	task->tid = thread->tid;
	task->regions.count = 0;
	for (const struct scope *scope = own + 1;
	     scope < thread->scopes.items + thread->scopes.count; scope++) {
		if (scope->type == SCOPE_CONSTRUCT && scope->key != OMP_PARALLEL)
			array_append(&task->regions,
				     (struct suspended_region){ (enum omp_construct)scope->key,
								scope->place, 0, scope->node,
								scope->anchor });
		else if (scope->type == SCOPE_USER)
			array_append(&task->regions, (struct suspended_region){
							     .user_region = (uint32_t)scope->key });
	}
}

/** Where a task that starts now hangs, and where its stack begins. */
struct task_origin {
	uint32_t base;
	struct anchor anchor;
};

static struct task_origin origin_of(const struct thread *thread, const struct scope *running,
				    uint64_t id)
{
	const struct new_task *created = &thread->openmp.last_created;
	struct task_origin origin = { created->node, created->anchor };
	if (created->id != id || created->outer_node != timeline_node(thread))
		origin = (struct task_origin){ timeline_node(thread), anchor_innermost(thread) };
	/* Tasks do not hang below tasks, so a recursion of them adds no paths. */
	if (running)
		origin.base = running->task_base;
	return origin;
}

static void resume(struct thread *thread, uint64_t time, uint64_t id, const struct task *task,
		   const struct task_origin *origin)
{
	uint32_t node = construct_node(thread->model, origin->base, OMP_TASK, task->place);
	/* An untied task may go on elsewhere, on a stack that its paths do not describe. */
	bool keeps_paths = task->node == node && task->tid == thread->tid;
	struct scope *own = construct_open(thread, time, OMP_TASK, task->place, node);
	own->task = id;
	own->task_base = origin->base;
	own->anchor = keeps_paths ? task->anchor : origin->anchor;
	array_for_each (region, &task->regions) {
		if (region->user_region) {
			user_region_enter(thread, time, region->user_region);
		} else if (keeps_paths) {
			struct scope *scope = construct_open(thread, time, region->construct,
							     region->place, region->node);
			scope->anchor = region->anchor;
		} else {
			construct_enter(thread, time, region->construct, region->place);
		}
	}
}

void task_switch(struct thread *thread, const struct omp_record *record)
{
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
