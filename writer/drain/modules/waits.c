/* Puts a thread's <blocked> below the call path that the writer has found it waiting in. */
#include "base/procfs.h"
#include "writer/drain/core/code_owner.h"
#include "writer/drain/core/entry_frame.h"
#include "writer/drain/core/hooks.h"
#include "writer/drain/core/stacks.h"
#include "writer/drain/core/timeline.h"

struct waits_thread {
	id_list waiters; /**< Its next sample shows what keeps those threads waiting. */
	int holder;
};

/** Such a call has its call path already, and tells more about the wait than the kernel does. */
static bool is_in_recorded_call(const struct thread *thread)
{
	const scope_list *scopes = scopes_of(thread);
	if (!scopes->count)
		return false;
	enum scope_type type = scopes->items[scopes->count - 1].type;
	return type == SCOPE_IO_CALL || type == SCOPE_RING_WAIT || type == SCOPE_RUNTIME_CALL ||
	       type == SCOPE_MPI_CALL;
}

static bool waits_in_openmp(const struct frame *frames, size_t count)
{
	size_t inner = 0;
	while (inner < count && owner_of(frames[inner].dso) == OWNER_SYSTEM)
		inner++;
	return inner < count && is_openmp_runtime(frames[inner].dso);
}

static uint32_t region_of_wait(const struct thread *thread, const struct observation *seen)
{
	const char *variable =
		seen->wait.futex ? address_space_variable(thread->process->space, seen->wait.futex)
				 : NULL;
	AUTO_FREE char *name = xasprintf("<%s%s%s>", wait_kind_text(seen->wait.kind),
					 variable ? " " : "", variable ? variable : "");
	return defs_artificial_region(&thread->state->defs, name);
}

/** @return 0 for a wait of lo2s or of OpenMP, whose regions say all about it. */
static uint32_t node_of_wait(struct thread *thread, const struct observation *seen)
{
	struct drain_state *state = thread->state;
	enum unwind_end end;
	size_t depth = stack_unwind_blocked(thread->process, seen, &end);
	if (tracer_frames_remove(&state->own_calls, state->frames, &depth) ||
	    waits_in_openmp(state->frames, depth))
		return 0;
	uint32_t node = timeline_observed_node(thread);
	if (!stack_trim(thread, state->frames, &depth) && end != UNWIND_WHOLE)
		node = stack_truncated(state, node);
	while (depth--)
		node = defs_node(&state->defs, node, 0,
				 frame_address(thread->process, &state->frames[depth], seen->time));
	return defs_node(&state->defs, node, region_of_wait(thread, seen), NO_ADDRESS);
}

static void follow_holder(struct thread *thread, int tid)
{
	struct thread *holder = thread_find(thread->state, tid);
	thread->waits->holder = 0;
	if (!holder || holder == thread || holder->process != thread->process)
		return;
	thread->waits->holder = tid;
	if (holder->cpu_state == CPU_BLOCKED)
		thread->wait.holder = timeline_off_cpu_node(holder);
	if (!id_list_has(&holder->waits->waiters, thread->tid))
		array_append(&holder->waits->waiters, thread->tid);
}

static void tell_waiters(struct thread *holder, uint32_t node)
{
	array_for_each (tid, &holder->waits->waiters) {
		struct thread *waiter = thread_find(holder->state, *tid);
		if (waiter && waiter->wait.node && waiter->waits->holder == holder->tid &&
		    (!waiter->wait.holder || holder->wait.node))
			waiter->wait.holder = node;
	}
	holder->waits->waiters.count = 0;
}

static void observe_wait(struct drain_state *state, const struct observation *seen)
{
	struct thread *thread = thread_find(state, seen->tid);
	if (!thread || !thread->stream || thread->cpu_state != CPU_BLOCKED ||
	    thread->off_since > seen->time || is_in_recorded_call(thread))
		return;
	uint32_t node = node_of_wait(thread, seen);
	if (!node)
		return;
	/* What has been written or seen of it before becomes an interval of its own. */
	bool is_continued = thread->off_node || thread->wait.node;
	if (is_continued)
		timeline_interrupt_off_cpu(thread, seen->time);
	thread->wait =
		(struct known_wait){ node,
				     .period = is_continued ? 0 : seen->wait.period * NS_PER_US };
	follow_holder(thread, seen->wait.holder);
	/* A waiter that was read first has found this thread blocked, but not yet where. */
	if (thread->waits->waiters.count)
		tell_waiters(thread, timeline_off_cpu_node(thread));
}

static void observe_sample(struct drain_state *state, const struct observation *sample)
{
	struct thread *thread = thread_find(state, sample->tid);
	if (thread && thread->waits->waiters.count && thread->last_sample)
		tell_waiters(thread, thread->last_sample);
}

static void free_waiters(struct thread *thread)
{
	array_free(&thread->waits->waiters);
}

const struct drain_module waits_drain_module = {
	.thread_size = sizeof(struct waits_thread),
	.observations[OBSERVED_WAIT] = observe_wait,
	.observations[OBSERVED_SAMPLE] = observe_sample,
	.thread_exit = free_waiters,
};
