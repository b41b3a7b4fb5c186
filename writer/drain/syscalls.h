/* System calls as regions. One is always the innermost scope, but for what BPF reports of it. */
#pragma once

#include "protocol/collected.h"
#include "writer/drain/timeline.h"

/** @param region 0 if the event is the end of a call. */
void syscall_observe(struct model *model, const struct syscall_event *event, uint32_t region);

/**
 * Ends the thread's system call, if it is in one. Any record of its own shows that the call is
 * over, though the call's end may be lost, or a few nanoseconds later by the kernel's clock.
 */
static inline void syscall_leave(struct thread *thread, uint64_t time, int error)
{
	size_t depth = thread->scopes.count;
	if (depth && unlikely(thread->scopes.items[depth - 1].type == SCOPE_SYSCALL))
		timeline_leave(thread, time, error);
}
