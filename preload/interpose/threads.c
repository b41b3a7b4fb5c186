/* Has each new thread open its perf events before its start routine runs. */
#include <threads.h>

#include "preload/interpose/real.h"
#include "preload/runtime/kernel_metrics.h"
#include "preload/runtime/readable.h"
#include "preload/runtime/start.h"
#include "preload/runtime/task.h"

DECLARE_REAL(pthread_create);
DECLARE_REAL(thrd_create);

/**
 * The creator waits for a thread that needs events, so that it never sees their descriptors. It
 * need not wait for one that inherits them, if an entry of thread_starts is free.
 */
static struct thread_start *prepare_start(struct thread_start *on_stack)
{
	on_stack->needs_events = task_before_child(CHILD_THREAD);
	if (on_stack->needs_events)
		task_announce_child();
	for (size_t i = 0; !on_stack->needs_events && i < THREAD_STARTS; i++) {
		struct thread_start *start = &library.process->thread_starts[i];
		if (start->pending || atomic_exchange(&start->pending, 1))
			continue;
		start->routine = on_stack->routine;
		start->argument = on_stack->argument;
		return start;
	}
	on_stack->pending = 1;
	on_stack->awaited = true;
	return on_stack;
}

static void await_start(struct thread_start *start, struct thread_start *on_stack, bool created)
{
	if (!created)
		start->pending = 0;
	while (on_stack->pending)
		futex_wait(&on_stack->pending, 1, NS_PER_S);
}

static void enter_thread(struct thread_start *start)
{
	if (start->needs_events && !library.passive)
		task_register();
	/* Before the creator goes on, as it may then put all threads under a seccomp filter. */
	if (!library.passive)
		stack_prefault();
	kernel_metrics_follow_thread();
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
	enter_thread(start);
	return routine(argument);
}

static int start_c11_thread(void *argument)
{
	struct thread_start *start = argument;
	thrd_start_t routine = start->routine;
	argument = start->argument;
	enter_thread(start);
	return routine(argument);
}

EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
			  void *(*routine)(void *), void *argument)
{
	if (!recording(DOMAIN_THREADS))
		return REAL(pthread_create)(thread, attributes, routine, argument);
	struct thread_start on_stack = { .routine = routine, .argument = argument };
	struct thread_start *start = prepare_start(&on_stack);
	int result = REAL(pthread_create)(thread, attributes, start_posix_thread, start);
	await_start(start, &on_stack, result == 0);
	return result;
}

EXPORT int thrd_create(thrd_t *thread, thrd_start_t routine, void *argument)
{
	if (!recording(DOMAIN_THREADS))
		return REAL(thrd_create)(thread, routine, argument);
	struct thread_start on_stack = { .routine = routine, .argument = argument };
	struct thread_start *start = prepare_start(&on_stack);
	int result = REAL(thrd_create)(thread, start_c11_thread, start);
	await_start(start, &on_stack, result == thrd_success);
	return result;
}
