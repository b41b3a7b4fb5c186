#include "writer/drain/core/entry_frame.h"

#include "writer/drain/core/timeline.h"

static struct frame_mark mark_of(const struct frame *frame)
{
	return (struct frame_mark){ frame->dso, frame->offset, frame->return_slot };
}

struct entry_frame entry_frame_at(const struct frame *frames, size_t count)
{
	struct entry_frame entry_frame = { 0 };
	if (count > 0)
		entry_frame.call = mark_of(&frames[0]);
	if (count > 1)
		entry_frame.caller = mark_of(&frames[1]);
	return entry_frame;
}

/** The slot tells the levels of a recursion apart. A chain of frame pointers gives none. */
static bool matches(const struct frame_mark *mark, const struct frame *frame)
{
	if (mark->offset != frame->offset || mark->dso != frame->dso || !mark->dso)
		return false;
	return mark->return_slot == frame->return_slot || !mark->return_slot || !frame->return_slot;
}

/** @return Whether the stack has the entry frame, and @p count is now the frames inside it. */
static bool cut_at(const struct entry_frame *entry_frame, const struct frame *frames, size_t *count)
{
	for (size_t i = 0; entry_frame->call.dso && i < *count; i++) {
		if (matches(&entry_frame->call, &frames[i]) ||
		    matches(&entry_frame->caller, &frames[i])) {
			*count = i;
			return true;
		}
	}
	return false;
}

void scope_end_if_returned(struct thread *thread, const struct frame *frames, size_t count,
			   uint64_t time)
{
	const struct scope *scope = timeline_innermost(thread);
	if (!scope || !scope->ends_with_frame || thread->state->folded_scopes)
		return;
	uint64_t slot = scope->entry_frame.caller.return_slot;
	bool reaches_caller = slot && count && frames[count - 1].return_slot >= slot;
	if (reaches_caller && !cut_at(&scope->entry_frame, frames, &count))
		timeline_leave(thread, time, 0);
}

bool thread_runs_body(const struct thread *thread)
{
	array_for_each (scope, scopes_of(thread)) {
		if (scope->has_body)
			return true;
	}
	return false;
}

bool stack_keep_body(const struct frame *frames, size_t *count)
{
	for (size_t i = 1; i < *count; i++) {
		if (is_openmp_runtime(frames[i].dso) &&
		    owner_of(frames[i - 1].dso) == OWNER_PROGRAM) {
			*count = i;
			return true;
		}
	}
	return false;
}

/** For a thread in the OpenMP runtime itself: cuts the frames that led to the runtime. */
static bool keep_runtime(const struct frame *frames, size_t *count)
{
	for (size_t outermost = *count; outermost; outermost--) {
		if (is_openmp_runtime(frames[outermost - 1].dso)) {
			*count = outermost;
			return true;
		}
	}
	return false;
}

struct entry_frame entry_frame_innermost(const struct thread *thread)
{
	for (size_t i = thread->scopes.count; i-- > 0;) {
		if (thread->scopes.items[i].entry_frame.call.dso)
			return thread->scopes.items[i].entry_frame;
	}
	return (struct entry_frame){ 0 };
}

bool stack_trim(const struct thread *thread, const struct frame *frames, size_t *count)
{
	const scope_list *scopes = scopes_of(thread);
	for (size_t i = scopes->count; i-- > 0;) {
		const struct scope *scope = &scopes->items[i];
		bool is_cut = cut_at(&scope->entry_frame, frames, count);
		if (scope->has_body && stack_keep_body(frames, count))
			return true;
		if (is_cut)
			return true;
		if (scope->has_body)
			return keep_runtime(frames, count);
	}
	return false;
}
