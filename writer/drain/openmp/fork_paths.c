/* The call paths that regions are forked from, and the parts of stacks that they make redundant. */
#include "writer/drain/accelerators/accelerators.h"
#include "writer/drain/openmp/parts.h"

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
		if (owner_of(frames[i].module) == OWNER_OPENMP &&
		    owner_of(frames[i - 1].module) == OWNER_PROGRAM) {
			*count = i;
			return true;
		}
	}
	return false;
}

bool openmp_trim_stack(const struct thread *thread, const struct frame *frames, size_t *count)
{
	const struct scope *member = parallel_team_scope(thread);
	if (!member)
		return false;
	bool in_body = keep_body(frames, count);
	/* What was found may be the body of an enclosing region, up to the fork of this one. */
	const struct call_path *path = member->key == 0 ? member->team->path : NULL;
	if (path && path->count && call_path_shared_frames(path, frames, *count) == path->count &&
	    owner_of(frames[*count - path->count - 1].module) == OWNER_OPENMP) {
		*count -= path->count;
		return true;
	}
	if (in_body)
		return true;
	/* In the runtime itself: keep its frames, without those that led to it. */
	size_t outermost = *count;
	while (outermost && owner_of(frames[outermost - 1].module) != OWNER_OPENMP)
		outermost--;
	if (outermost)
		*count = outermost;
	return outermost;
}

void openmp_trim_path(const struct thread *thread, struct frame_range *range)
{
	if (!parallel_team_scope(thread))
		return;
	if (keep_body(range->frames, &range->count))
		range->truncated = false;
	else if (!range->truncated)
		range->count = 0; /* The enclosing body has jumped here, and left no frame. */
}

static void select_fork_path(const struct thread *thread, struct frame_range *range)
{
	/* The fork's own frames, in the runtime, would look like a body's start. */
	while (range->count && owner_of(range->frames->module) == OWNER_OPENMP)
		range->frames++, range->count--;
	openmp_trim_path(thread, range);
	accelerators_trim_stack(thread, range->frames, &range->count);
}

void fork_path_assign(struct thread *thread, struct team *team, uint64_t path_id)
{
	const struct call_path *path = team->path =
		call_path_get(thread, &path_id, select_fork_path);
	team->base_node = call_path_node(thread->model, timeline_node(thread), path, path_id);
	if (unlikely(path && path_id == NO_PATH)) {
		free(team->own_path);
		team->path = team->own_path =
			(void *)xmemdup(path, sizeof(*path) + path->count * sizeof(*path->sites));
	}
}
