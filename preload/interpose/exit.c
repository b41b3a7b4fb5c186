#include "preload/interpose/exit.h"

#include <stdio.h>
#include <stdlib.h>

#include "preload/interpose/real.h"
#include "preload/interpose/stack_guards.h"
#include "preload/runtime/kernel_metrics.h"
#include "preload/runtime/log.h"
#include "preload/runtime/objects.h"
#include "preload/runtime/writer.h"

/** glibc keeps this one for setuid and the like, and so lets no thread block it. */
#define FREEZING_SIGNAL (__SIGRTMIN + 1)

void __cxa_finalize(void *object);
EXPORT int __cxa_at_quick_exit(void (*handler)(void *), void *object);

DECLARE_REAL(quick_exit);
DECLARE_REAL(on_exit);
DECLARE_REAL(__cxa_at_quick_exit);

static struct object libc;
static int quick_status;
static bool quick_status_known;

static bool is_first_process(void)
{
	/* The child of a vfork shares the flag. */
	return !library.passive && library.process && library.process->waits_at_exit &&
	       library.process->native_pid == sys(getpid);
}

static _Noreturn void sleep_forever(void)
{
	for (;;)
		sys(ppoll, NULL, 0, NULL, NULL);
}

/** Each signal goes to a thread that is not yet here. Spare ones catch new threads. */
static void freeze(int signal)
{
	sys(kill, library.process->native_pid, signal);
	sys(kill, library.process->native_pid, signal);
	sleep_forever();
}

/** A plain run would have ended them, so they must not print, time out, or use freed state. */
static void freeze_other_threads(void)
{
	struct {
		void (*handler)(int signal);
		unsigned long flags;
		void (*restorer)(int signal);
		uint64_t mask;
	} action = { .handler = freeze,
		     .flags = SA_ONSTACK | ARCH_SA_RESTORER,
		     .restorer = freeze,
		     .mask = UINT64_MAX };
	/* The kernel ends the process by SIGSEGV if a signal's frame does not fit. */
	stack_guards_remove();
	if (sys(rt_sigaction, FREEZING_SIGNAL, &action, NULL, sizeof(action.mask)) == 0)
		sys(kill, library.process->native_pid, FREEZING_SIGNAL);
}

static void await_trace(int status)
{
	struct shm *shm = library.shm;
	atomic_compare_exchange_strong(&shm->exit_code, &(uint32_t){ 0 },
				       1 + ((uint32_t)status & 0xff));
	shm_wake_drain(shm);
	struct writer_timeout timeout = { 0 };
	while (!shm->may_exit && writer_keep_waiting(&timeout)) {
		if (!futex_wait(&shm->may_exit, 0, WAIT_SLICE_NS))
			timeout.idle_slices++;
	}
	if (!shm->may_exit && mutex_has_owner(&shm->writer_alive))
		print_error("lo2s-writer does not respond; the trace will be finished when it does",
			    0);
}

/** No code but ours may run from here on, as a frozen thread can hold any lock. */
static _Noreturn void end_process(int status)
{
	/* The program has chosen its status: neither a signal nor another thread may change it. */
	signals_block();
	static _Atomic bool ending;
	if (atomic_exchange(&ending, true))
		sleep_forever();
	freeze_other_threads();
	await_trace(status);
	exit_group(status);
}

void exit_before_call(const void *real, int status)
{
	kernel_metrics_end_process();
	if (!is_first_process())
		return;
	if (object_contains(&libc, real))
		end_process(status);
	/* Another library has work left, for which it may need the other threads. */
	signals_block();
	await_trace(status);
}

static void on_normal_exit(int status, UNUSED void *argument)
{
	if (!is_first_process())
		return;
	/* The rest of exit, done early: older handlers, such as a sanitizer's, then its flush. */
	__cxa_finalize(NULL);
	/* fflush(NULL) would wait for a thread in fgets. */
	fcloseall();
	end_process(status);
}

static void on_quick_exit(UNUSED void *argument)
{
	kernel_metrics_end_process();
	if (quick_status_known && is_first_process())
		end_process(quick_status);
}

/* Handlers run in reverse order, so ours must come before any that they cannot run themselves. */
void exit_register_handlers(void)
{
	static _Atomic bool registered;
	/* Before the constructor, it is not yet known whether this is the first process. */
	bool may_be_first = library.domains & DOMAINS_UNDECIDED || is_first_process();
	if (!may_be_first || atomic_exchange(&registered, true))
		return;
	object_find_libc(&libc);
	REAL(on_exit)(on_normal_exit, NULL);
	REAL(__cxa_at_quick_exit)(on_quick_exit, NULL);
}

EXPORT int on_exit(void (*handler)(int status, void *argument), void *argument)
{
	exit_register_handlers();
	return REAL(on_exit)(handler, argument);
}

int __cxa_at_quick_exit(void (*handler)(void *), void *object)
{
	exit_register_handlers();
	return REAL(__cxa_at_quick_exit)(handler, object);
}

#define WRAP_EXIT(function)                                                                        \
	DECLARE_REAL(function);                                                                    \
	EXPORT void function(int status)                                                           \
	{                                                                                          \
		exit_before_call(REAL(function), status);                                          \
		REAL(function)(status);                                                            \
		__builtin_unreachable();                                                           \
	}

WRAP_EXIT(_exit)
WRAP_EXIT(_Exit)

/* The older version also runs the destructors of thread-local objects; it stays libc's. */
EXPORT void quick_exit(int status)
{
	quick_status = status;
	quick_status_known = true;
	REAL(quick_exit)(status);
	__builtin_unreachable();
}
