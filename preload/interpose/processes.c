#include "preload/interpose/processes.h"

#include <sched.h>
#include <stdarg.h>

#include "preload/interpose/arguments.h"
#include "preload/interpose/real.h"
#include "preload/runtime/start.h"
#include "preload/runtime/task.h"

DECLARE_REAL(clone);
DECLARE_REAL(setns);
DECLARE_REAL(vfork);

static bool before_process(void)
{
	return recording(DOMAIN_THREADS) && task_before_child(CHILD_PROCESS);
}

static void before_fork(void)
{
	self.child_registers = before_process();
	if (self.child_registers)
		task_announce_child();
}

static void in_forked_child(void)
{
	if (self.child_registers)
		task_register();
	if (library.domains)
		task_name_ptracer();
}

/* Handlers rather than a wrapper, as daemon and forkpty fork inside libc. */
void processes_follow_forks(void)
{
	pthread_atfork(before_fork, NULL, in_forked_child);
}

#define WRAP_SPAWN(symbol)                                                                         \
	DEFINE_WRAPPER(int, symbol, (PARAMS_6))                                                    \
	{                                                                                          \
		before_process();                                                                  \
		return WRAPPED(symbol)(ARGS_6);                                                    \
	}

WRAP_SPAWN(posix_spawn)
WRAP_SPAWN(posix_spawnp)

EXPORT int clone(int (*routine)(void *), void *stack, int flags, void *argument, ...)
{
	va_list rest;
	va_start(rest, argument);
	pid_t *parent_tid = va_arg(rest, pid_t *);
	void *tls = va_arg(rest, void *);
	pid_t *child_tid = va_arg(rest, pid_t *);
	va_end(rest);
	before_process();
	if (flags & CLONE_VM && !(flags & CLONE_SETTLS) && recording(DOMAIN_THREADS))
		task_share_tls(flags & CLONE_VFORK ? TLS_SHARED_WITH_VFORK
						   : TLS_SHARED_CONCURRENTLY);
	return REAL(clone)(routine, stack, flags, argument, parent_tid, tls, child_tid);
}

__attribute__((used)) static void *before_vfork(void)
{
	before_process();
	if (recording(DOMAIN_THREADS))
		task_share_tls(TLS_SHARED_WITH_VFORK);
	return real_address(&real_vfork);
}

/* It must jump, not call: the child would overwrite any frame that the parent returns through. */
ASSEMBLY_FUNCTION(vfork, ARCH_JUMP_TO_RESULT_OF(before_vfork));

/* Another time namespace shifts the clocks at once. */
EXPORT int setns(int fd, int type)
{
	if (!recording(DOMAIN_THREADS) || !task_owns_tls())
		return REAL(setns)(fd, type);
	/* A handler's records would have the new clock and the old offset. */
	BLOCK_SIGNALS;
	int result = REAL(setns)(fd, type);
	if (result == 0)
		task_after_setns();
	return result;
}
