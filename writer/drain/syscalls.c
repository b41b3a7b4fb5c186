#include "writer/drain/syscalls.h"

#include "writer/drain/tasks.h"

void syscall_observe(struct model *model, const struct syscall_event *event, uint32_t region)
{
	struct thread *thread = thread_find(model, event->tid);
	if (!thread && region && !model->cpus.is_on)
		thread = thread_get(model, event->pid, event->tid, event->time);
	if (!thread) {
		if (region)
			cpus_enter_syscall(model, event->cpu, event->pid, event->tid, event->time,
					   region);
		else
			cpus_leave_syscall(model, event->cpu, event->pid, event->tid, event->time,
					   event->error);
		return;
	}
	syscall_leave(thread, event->time, event->error);
	if (region)
		timeline_enter(thread, event->time, SCOPE_SYSCALL, 0, region, (struct site){ 0 });
}
