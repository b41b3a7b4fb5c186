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
};

struct task {
	uint32_t creator, generation;
	struct place place;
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
	table_for_each (entry, &team->tasks)
		task_destroy((void *)(uintptr_t)entry->value);
	table_free(&team->tasks);
}

void task_create(struct thread *thread, const struct omp_record *record)
{
	uint64_t time = record->header.time;
	const struct scope *member = team_scope_for_task(thread, time);
	struct task *task = xreallocarray(NULL, 1, sizeof(*task));
	/* 0 is the implicit task. */
	uint32_t generation = thread->openmp.tasks_created++ % UINT32_MAX + 1;
	*task = (struct task){ (uint32_t)member->key, generation,
			       .place = place_of_code(thread, record->code, time) };
	task_destroy(table_get_pointer(&member->team->tasks, record->id, 0));
	table_put(&member->team->tasks, record->id, 0, (uintptr_t)task);
	timeline_event(thread, SPOOL_TASK_CREATE, time, FIELDS(task->creator, task->generation));
}

static void suspend(struct thread *thread, const struct scope *own, struct task *task)
{
	task->regions.count = 0;
	for (const struct scope *scope = own + 1;
	     scope < thread->scopes.items + thread->scopes.count; scope++) {
		if (scope->type == SCOPE_CONSTRUCT && scope->key != OMP_PARALLEL)
			array_append(&task->regions,
				     (struct suspended_region){ (enum omp_construct)scope->key,
								scope->place, 0 });
		else if (scope->type == SCOPE_USER)
			array_append(&task->regions, (struct suspended_region){
							     .user_region = (uint32_t)scope->key });
	}
}

static void resume(struct thread *thread, uint64_t time, uint64_t id, const struct task *task)
{
	construct_enter(thread, time, OMP_TASK, task->place)->task = id;
	array_for_each (region, &task->regions) {
		if (region->user_region)
			user_region_enter(thread, time, region->user_region);
		else
			construct_enter(thread, time, region->construct, region->place);
	}
}

void task_switch(struct thread *thread, const struct omp_record *record)
{
	const struct scope *member = team_scope(thread);
	if (!member)
		return;
	uint64_t time = record->header.time, rank = member->key;
	struct table *tasks = &member->team->tasks;
	const struct scope *running = construct_find(thread, OMP_TASK);
	if (running && running < member)
		running = NULL;
	if (running && running->task == record->id && !record->code)
		return;
	if (running) {
		struct task *task = table_get_pointer(tasks, running->task, 0);
		if (task && running->task != record->code)
			suspend(thread, running, task);
		timeline_close(thread, running, time);
	}
	struct task *finished = record->code ? table_get_pointer(tasks, record->code, 0) : NULL;
	if (finished) {
		timeline_event(thread, SPOOL_TASK_COMPLETE, time,
			       FIELDS(finished->creator, finished->generation));
		table_remove(tasks, record->code, 0);
		task_destroy(finished);
	}
	const struct task *next = table_get_pointer(tasks, record->id, 0);
	if (next) {
		timeline_event(thread, SPOOL_TASK_SWITCH, time,
			       FIELDS(next->creator, next->generation));
		resume(thread, time, record->id, next);
	} else if (running) {
		timeline_event(thread, SPOOL_TASK_SWITCH, time, FIELDS(rank, 0));
	}
}
