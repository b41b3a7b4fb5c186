#include "preload/processes.h"

#include <sched.h>
#include <spawn.h>
#include <stdarg.h>

#include "preload/identity.h"
#include "preload/real.h"

DECLARE_REAL(clone);
DECLARE_REAL(posix_spawn);
DECLARE_REAL(posix_spawnp);

static void before_fork(void)
{
	self.child_introduces_itself = identity_before_child(CHILD_PROCESS);
	if (self.child_introduces_itself)
		identity_announce_child();
}

static void in_forked_child(void)
{
	struct process_state *process = library.process;
	/* Kernels before 4.14 have not wiped it. */
	if (!library.passive && process->generation && process->native_pid != sys(getpid))
		memset(process, 0, sizeof(*process));
	if (self.child_introduces_itself)
		identity_introduce();
}

/* Handlers rather than a wrapper, as daemon and forkpty fork inside libc. */
void processes_follow_forks(void)
{
	pthread_atfork(before_fork, NULL, in_forked_child);
}

EXPORT int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
		       const posix_spawnattr_t *attributes, char *const arguments[],
		       char *const environment[])
{
	identity_before_child(CHILD_PROCESS);
	return REAL(posix_spawn)(pid, path, actions, attributes, arguments, environment);
}

EXPORT int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
			const posix_spawnattr_t *attributes, char *const arguments[],
			char *const environment[])
{
	identity_before_child(CHILD_PROCESS);
	return REAL(posix_spawnp)(pid, file, actions, attributes, arguments, environment);
}

EXPORT int clone(int (*routine)(void *), void *stack, int flags, void *argument, ...)
{
	va_list rest;
	va_start(rest, argument);
	pid_t *parent_tid = va_arg(rest, pid_t *);
	void *tls = va_arg(rest, void *);
	pid_t *child_tid = va_arg(rest, pid_t *);
	va_end(rest);
	identity_before_child(CHILD_PROCESS);
	if (flags & CLONE_VM && !(flags & CLONE_SETTLS))
		identity_expect_guests(flags & CLONE_VFORK ? GUESTS_VFORK : GUESTS_CONCURRENT);
	return REAL(clone)(routine, stack, flags, argument, parent_tid, tls, child_tid);
}

#ifdef __x86_64__
DECLARE_REAL(vfork);

__attribute__((used)) static void *before_vfork(void)
{
	identity_before_child(CHILD_PROCESS);
	identity_expect_guests(GUESTS_VFORK);
	return real_address(&real_vfork);
}

/* It must jump, not call: the child would overwrite any frame that the parent returns through. */
EXPORT __attribute__((naked)) pid_t vfork(void)
{
	ARCH_JUMP_TO_RESULT_OF(before_vfork);
}
#endif
