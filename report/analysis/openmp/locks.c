/*
 * How long a thread has waited for a lock: only while another thread held it and worked. The rest
 * of the time in the call is the cost of taking a lock, ours for recording that, or a wait for a
 * CPU.
 */
#include "report/analysis/openmp/state.h"

static struct lock_holder *slot_of(struct state *openmp, const struct openmp_thread *thread,
				   uint32_t lock)
{
	size_t process = (size_t)(thread->process - openmp->processes);
	return &openmp->holders[(lock + 61 * process) % HOLDER_SLOTS];
}

static bool is_of_lock(const struct lock_holder *holder, const struct openmp_thread *thread,
		       uint32_t lock)
{
	return holder->process == thread->process && holder->lock == lock;
}

static void release(struct run *run, struct lock_holder *holder, uint64_t now)
{
	uint64_t hindered = hindered_clock(&run->threads[holder->location], now);
	holder->process->lock_clock +=
		excess(excess(now, holder->acquired), hindered - holder->hindered_then);
	holder->released = now;
	holder->is_held = false;
}

void lock_begin_wait(struct openmp_thread *thread, uint64_t now)
{
	thread->lock_wait_began = now;
	thread->lock_clock_then = thread->process->lock_clock;
	thread->stalled_at_lock = stall_clock(thread->process, now);
}

struct lock_wait lock_acquire(struct state *openmp, const struct event *event, uint32_t context)
{
	const struct openmp_thread *thread = &openmp->threads[event->location];
	struct lock_holder *holder = slot_of(openmp, thread, event->id);
	bool is_known = is_of_lock(holder, thread, event->id);
	bool is_shared = is_known && (holder->is_shared || holder->location != event->location);
	struct lock_wait wait = { .holder = context, .is_private = is_known && !is_shared };
	if (is_known && holder->location != event->location) {
		/* LLVM's runtime tells of a release only afterwards. */
		if (holder->is_held)
			release(openmp->run, holder, event->time);
		wait.time = min_u64(excess(holder->released, thread->lock_wait_began),
				    thread->process->lock_clock - thread->lock_clock_then);
		wait.was_held = holder->released > thread->lock_wait_began;
		wait.holder = holder->context;
	}
	*holder = (struct lock_holder){
		.process = thread->process,
		.lock = event->id,
		.context = context,
		.location = event->location,
		.is_held = true,
		.is_shared = is_shared,
		.acquired = event->time,
		.hindered_then =
			hindered_clock(&openmp->run->threads[event->location], event->time),
	};
	return wait;
}

void lock_release(struct state *openmp, const struct event *event)
{
	const struct openmp_thread *thread = &openmp->threads[event->location];
	struct lock_holder *holder = slot_of(openmp, thread, event->id);
	if (is_of_lock(holder, thread, event->id) && holder->is_held &&
	    holder->location == event->location)
		release(openmp->run, holder, event->time);
}
