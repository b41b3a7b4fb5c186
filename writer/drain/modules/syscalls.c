/* System calls as regions. One is always the innermost scope, but for what BPF reports of it. */
#include "writer/drain/core/hooks.h"
#include "writer/drain/core/tasks.h"
#include "writer/drain/core/timeline.h"
#include "writer/drain/modules/system_mode/cpus.h"

struct syscalls_run {
	ARRAY(uint32_t) regions; /**< By the sink's ids. */
};

static void define_name(struct drain_state *state, const struct observation *seen)
{
	array_cover(&state->syscalls->regions, seen->collected.id);
	state->syscalls->regions.items[seen->collected.id] =
		defs_region(&state->defs, ROLE_SYSCALL, NAMING_PLAIN, (const char *)seen->data);
}

static void observe_call(struct drain_state *state, const struct observation *seen)
{
	const struct syscall_event *event = (const void *)seen->data;
	uint32_t region = event->call ? state->syscalls->regions.items[event->call] : 0;
	struct thread *thread = thread_find(state, event->tid);
	if (!thread && cpus_are_recorded(state)) {
		if (region)
			cpus_enter_syscall(state, event, region);
		else
			cpus_leave_syscall(state, event);
		return;
	}
	if (thread)
		timeline_leave_syscall(thread, event->time, event->error);
	if (!region)
		return;
	if (!thread)
		thread = thread_get(state, event->pid, event->tid, event->time);
	timeline_enter(thread, event->time, SCOPE_SYSCALL, 0, region);
}

static void finish(struct drain_state *state)
{
	array_free(&state->syscalls->regions);
}

const struct drain_module syscalls_drain_module = {
	.run_size = sizeof(struct syscalls_run),
	.observations[OBSERVED_SYSCALL_NAME] = define_name,
	.observations[OBSERVED_SYSCALL] = observe_call,
	.finish = finish,
};
