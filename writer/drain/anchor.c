#include "writer/drain/anchor.h"

#include "writer/drain/openmp/openmp.h"

static struct frame_mark mark_of(const struct frame *frame)
{
	return (struct frame_mark){ frame->module, frame->offset, frame->return_slot };
}

struct anchor anchor_at(const struct frame *frames, size_t count)
{
	struct anchor anchor = { 0 };
	if (count > 0)
		anchor.call = mark_of(&frames[0]);
	if (count > 1)
		anchor.caller = mark_of(&frames[1]);
	return anchor;
}

/** The slot tells the levels of a recursion apart. A chain of frame pointers gives none. */
static bool matches(const struct frame_mark *mark, const struct frame *frame)
{
	if (mark->offset != frame->offset || mark->module != frame->module || !mark->module)
		return false;
	return mark->return_slot == frame->return_slot || !mark->return_slot || !frame->return_slot;
}

/** @return Whether the stack has the anchor, and @p count is now the frames inside it. */
static bool cut_at(const struct anchor *anchor, const struct frame *frames, size_t *count)
{
	for (size_t i = 0; anchor->call.module && i < *count; i++) {
		if (matches(&anchor->call, &frames[i]) || matches(&anchor->caller, &frames[i])) {
			*count = i;
			return true;
		}
	}
	return false;
}

bool anchor_is_left(const struct anchor *anchor, const struct frame *frames, size_t count)
{
	uint64_t slot = anchor->caller.return_slot;
	bool reaches_it = slot && count && frames[count - 1].return_slot >= slot;
	return reaches_it && !cut_at(anchor, frames, &count);
}

struct anchor anchor_innermost(const struct thread *thread)
{
	for (size_t i = thread->scopes.count; i-- > 0;) {
		if (thread->scopes.items[i].anchor.call.module)
			return thread->scopes.items[i].anchor;
	}
	return (struct anchor){ 0 };
}

bool stack_trim(const struct thread *thread, const struct frame *frames, size_t *count)
{
	for (size_t i = thread->scopes.count; i-- > 0;) {
		const struct scope *scope = &thread->scopes.items[i];
		bool is_anchored = cut_at(&scope->anchor, frames, count);
		if (!openmp_scope_has_body(scope)) {
			if (is_anchored)
				return true;
			continue;
		}
		if (openmp_keep_body(frames, count) || is_anchored)
			return true;
		return openmp_keep_runtime(frames, count);
	}
	return false;
}
