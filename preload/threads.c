/* Has each new thread open its perf events before its start routine runs. */
#include <threads.h>

#include "preload/api/kernel.h"
#include "preload/identity.h"
#include "preload/pages.h"
#include "preload/real.h"

DECLARE_REAL(pthread_create);
DECLARE_REAL(thrd_create);

/**
 * A thread that needs events is waited for, so that its descriptors are gone when its creator
 * goes on. One that inherits them is not, if a place for its start is free that outlives the call.
 */
static struct thread_start *prepare_start(struct thread_start *on_stack)
{
	on_stack->needs_events = identity_before_child(CHILD_THREAD);
	if (on_stack->needs_events)
		identity_announce_child();
	for (size_t i = 0; !on_stack->needs_events && i < THREAD_STARTS; i++) {
		struct thread_start *start = &library.process->thread_starts[i];
		if (!start->pending && !atomic_exchange(&start->pending, 1))
			return start;
	}
	on_stack->pending = on_stack->awaited = true;
	return on_stack;
}

static void conclude_start(struct thread_start *start, struct thread_start *on_stack, bool created)
{
	if (!created)
		start->pending = 0;
	while (on_stack->pending)
		futex_wait(&on_stack->pending, 1, NS_PER_S);
}

static void arrive(struct thread_start *start)
{
	if (start->needs_events && !library.passive)
		identity_introduce();
	/* Before the creator goes on, as it may then put all threads under a seccomp filter. */
	if (!library.passive)
		prepare_stack_for_copies();
	kernel_follow_thread();
	bool awaited = start->awaited;
	start->pending = 0;
	if (awaited)
		futex_wake(&start->pending);
}

/* The last call in these two is a jump, so they leave no frame on the thread's stack. */
static void *start_posix_thread(void *argument)
{
	struct thread_start *start = argument;
	void *(*routine)(void *) = start->routine;
	argument = start->argument;
	arrive(start);
	return routine(argument);
}

static int start_c11_thread(void *argument)
{
	struct thread_start *start = argument;
	thrd_start_t routine = start->routine;
	argument = start->argument;
	arrive(start);
	return routine(argument);
}

EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
			  void *(*routine)(void *), void *argument)
{
	if (!recording(DOMAIN_THREADS))
		return REAL(pthread_create)(thread, attributes, routine, argument);
	struct thread_start on_stack = { 0 }, *start = prepare_start(&on_stack);
	start->routine = routine;
	start->argument = argument;
	int result = REAL(pthread_create)(thread, attributes, start_posix_thread, start);
	conclude_start(start, &on_stack, result == 0);
	return result;
}

EXPORT int thrd_create(thrd_t *thread, thrd_start_t routine, void *argument)
{
	if (!recording(DOMAIN_THREADS))
		return REAL(thrd_create)(thread, routine, argument);
	struct thread_start on_stack = { 0 }, *start = prepare_start(&on_stack);
	start->routine = routine;
	start->argument = argument;
	int result = REAL(thrd_create)(thread, start_c11_thread, start);
	conclude_start(start, &on_stack, result == thrd_success);
	return result;
}
