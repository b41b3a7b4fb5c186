/* Has each new thread open its perf events before its start routine runs. */
#include <threads.h>

#include "preload/identity.h"
#include "preload/real.h"

DECLARE_REAL(pthread_create);
DECLARE_REAL(thrd_create);

/** On the creator's stack, which is why the creator waits. */
struct thread_start {
	union {
		void *(*posix)(void *);
		thrd_start_t c11;
	} routine;
	void *argument;
	_Atomic uint32_t introduced;
};

static void introduce(struct thread_start *start)
{
	identity_introduce();
	start->introduced = 1;
	futex_wake(&start->introduced);
}

/* The last call in these two is a jump, so they leave no frame on the thread's stack. */
static void *start_posix_thread(void *argument)
{
	struct thread_start *start = argument;
	void *(*routine)(void *) = start->routine.posix;
	argument = start->argument;
	introduce(start);
	return routine(argument);
}

static int start_c11_thread(void *argument)
{
	struct thread_start *start = argument;
	thrd_start_t routine = start->routine.c11;
	argument = start->argument;
	introduce(start);
	return routine(argument);
}

/** Once this returns, the new thread's descriptors are closed again. */
static void await_introduction(struct thread_start *start)
{
	while (!start->introduced)
		futex_wait(&start->introduced, 0, NS_PER_S);
}

EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
			  void *(*routine)(void *), void *argument)
{
	if (!identity_before_child())
		return REAL(pthread_create)(thread, attributes, routine, argument);
	struct thread_start start = { .routine.posix = routine, argument };
	identity_announce_child();
	int result = REAL(pthread_create)(thread, attributes, start_posix_thread, &start);
	if (result == 0)
		await_introduction(&start);
	return result;
}

EXPORT int thrd_create(thrd_t *thread, thrd_start_t routine, void *argument)
{
	if (!identity_before_child())
		return REAL(thrd_create)(thread, routine, argument);
	struct thread_start start = { .routine.c11 = routine, argument };
	identity_announce_child();
	int result = REAL(thrd_create)(thread, start_c11_thread, &start);
	if (result == thrd_success)
		await_introduction(&start);
	return result;
}
