/* Finds the part of a stack that lies in the body of a parallel region or a task. */
#include "writer/drain/openmp/parts.h"

bool openmp_runs_body(const struct thread *thread)
{
	for (size_t i = thread->scopes.count; i-- > 0;) {
		if (openmp_scope_has_body(&thread->scopes.items[i]))
			return true;
	}
	return false;
}

bool openmp_keep_body(const struct frame *frames, size_t *count)
{
	for (size_t i = 1; i < *count; i++) {
		if (is_openmp_runtime(frames[i].module) &&
		    owner_of(frames[i - 1].module) == OWNER_PROGRAM) {
			*count = i;
			return true;
		}
	}
	return false;
}

bool openmp_keep_runtime(const struct frame *frames, size_t *count)
{
	size_t outermost = *count;
	while (outermost && !is_openmp_runtime(frames[outermost - 1].module))
		outermost--;
	if (outermost)
		*count = outermost;
	return outermost;
}

void openmp_end_left_single(struct thread *thread, const struct frame *frames, size_t count,
			    uint64_t time)
{
	if (!thread->scopes.count)
		return;
	const struct scope *last = &thread->scopes.items[thread->scopes.count - 1];
	if (last->type == SCOPE_CONSTRUCT && last->key == OMP_SINGLE &&
	    anchor_is_left(&last->anchor, frames, count))
		timeline_leave(thread, time, 0);
}
