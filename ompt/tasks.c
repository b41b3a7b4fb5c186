#include "ompt/tasks.h"

#include "ompt/emit.h"

bool omp_create_task(uint64_t task, uint64_t code, bool may_fold)
{
	if (!recording(DOMAIN_OPENMP))
		return true;
	omp_thread.skips_dependences = may_fold && !scope_admits_point(code);
	if (omp_thread.skips_dependences)
		return false;
	omp_emit(RECORD_OMP_TASK_CREATE, omp_call_path(code), task, code);
	return true;
}

void omp_depend(enum omp_dependence kind, uint64_t variable)
{
	if (omp_thread.skips_dependences || !recording(DOMAIN_OPENMP))
		return;
	struct reservation reservation = record_reserve(sizeof(struct omp_record));
	if (!reservation.record)
		return;
	const struct scope_stack *stack = scope_stack_of(reservation);
	omp_fill(reservation, variable, 0);
	scope_append(reservation, stack ? stack->top : NULL,
		     record_header(RECORD_OMP_TASK_DEPEND, kind, sizeof(struct omp_record),
				   record_time(RECORD_OMP_TASK_DEPEND)));
	level_release(reservation.level);
}

/** A task is never the child of a task, so a recursion of them adds no sites. */
static void place_task(struct open_scope *scope, uint64_t key)
{
	if (!scope->task_context)
		scope->task_context = scope[-1].context | 1;
	scope->context = call_path_hash(scope->task_context, key);
}

bool omp_begin_task(uint64_t task, uint64_t outer_task, uint64_t code, bool is_known)
{
	struct reservation reservation = omp_reserve(2);
	if (unlikely(!reservation.record))
		return true;
	struct scope_opening opening = {
		.kind = SITE_TASK,
		/* Only a recorded creation has a time that it must follow. */
		.record = is_known ? RECORD_OMP_TASK_SWITCH : RECORD_OMP_ENTER,
		.id = task,
		.key = code ? code : scope_unique_key(),
		.choice = is_known ? FOLD_NEVER : FOLD_IF_BUSY
	};
	struct open_scope *scope = scope_open(reservation, &opening);
	if (scope) {
		scope->outer_task = outer_task;
		place_task(scope, opening.key);
	}
	uint64_t time = scope_time(scope, RECORD_OMP_TASK_SWITCH);
	if (!is_known) {
		omp_fill(reservation, task, code);
		scope_append(reservation, scope,
			     record_header(RECORD_OMP_TASK_CREATE, NO_CALL_PATH,
					   sizeof(struct omp_record), time));
	}
	omp_fill(reservation, task, 0);
	scope_append(reservation, scope,
		     record_header(RECORD_OMP_TASK_SWITCH, 0, sizeof(struct omp_record), time));
	bool is_event = !scope || scope->site == NO_SITE;
	scope_release(reservation, scope);
	return is_event;
}

bool omp_end_task(uint64_t task, uint64_t outer_task, bool is_finished)
{
	struct reservation reservation = omp_reserve(1);
	if (unlikely(!reservation.record))
		return true;
	struct open_scope *scope = scope_find(scope_stack_of(reservation), SITE_TASK, task);
	if (scope)
		scope->is_unfinished = !is_finished;
	if (scope_close(reservation, scope)) {
		level_release(reservation.level);
		return false;
	}
	omp_commit(reservation, RECORD_OMP_TASK_SWITCH, 0, outer_task, is_finished ? task : 0);
	return true;
}

bool omp_task_returns(uint64_t task, uint64_t outer_task)
{
	if (!recording(DOMAIN_OPENMP))
		return false;
	struct reservation reservation = record_reserve(sizeof(struct record));
	if (unlikely(!reservation.record))
		return false;
	const struct scope_stack *stack = scope_stack_of(reservation);
	const struct open_scope *scope = stack ? stack->top : NULL;
	while (scope && scope > stack->scopes && scope->kind != SITE_TASK)
		scope--;
	bool returns = scope && scope->kind == SITE_TASK && scope->id == task &&
		       scope->outer_task == outer_task;
	level_release(reservation.level);
	return returns;
}
