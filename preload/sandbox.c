#include "preload/sandbox.h"

#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "preload/exit.h"
#include "preload/io/system_calls.h"
#include "preload/namespaces.h"
#include "preload/pages.h"
#include "preload/real.h"
#include "preload/seccomp.h"

/*
 * A filter outlives exec and cannot be read back, so the next program needs a mark. RLIMIT_LOCKS is
 * inherited alike, means nothing to Linux, and is read by a call that glibc makes at every start.
 */
#define SANDBOX_MARK 0x6c6f3273

DECLARE_REAL(prctl);

static struct rlimit lock_limit(void)
{
	struct rlimit limit = { 0 };
	sys(prlimit64, 0, RLIMIT_LOCKS, NULL, &limit);
	return limit;
}

bool sandbox_is_inherited(void)
{
	return lock_limit().rlim_cur == SANDBOX_MARK;
}

static void withdraw(void)
{
	struct rlimit mark = { SANDBOX_MARK, lock_limit().rlim_max };
	sys(prlimit64, 0, RLIMIT_LOCKS, &mark, NULL);
	library_turn_passive();
	/* The filter may be for all threads, and some may still be starting. */
	for (size_t i = 0; library.process && i < THREAD_STARTS; i++) {
		while (library.process->thread_starts[i].pending)
			futex_wait(&library.process->thread_starts[i].pending, 1, NS_PER_MS);
	}
}

/** Libraries probe for seccomp with calls that the kernel must refuse. */
static bool would_harm(const struct sock_fprog *filter)
{
	return is_readable(filter, sizeof(*filter)) && filter->len <= BPF_MAXINSNS &&
	       is_readable(filter->filter, filter->len * sizeof(*filter->filter)) &&
	       !seccomp_filter_is_harmless(filter->filter, filter->len);
}

static void before_seccomp(bool strict, unsigned long filter)
{
	recording(DOMAIN_THREADS);
	if (!library.passive && (strict || would_harm((const struct sock_fprog *)filter)))
		withdraw();
}

static void before_prctl(int option, unsigned long mode, unsigned long argument)
{
	if (option == PR_SET_SECCOMP)
		before_seccomp(mode == SECCOMP_MODE_STRICT, argument);
	/* The vDSO reads the time stamp counter. */
	if (option == PR_SET_TSC && mode == PR_TSC_SIGSEGV && recording(DOMAIN_THREADS)) {
		library.settings.uses_tsc = false;
		library.clock_gettime = clock_gettime_by_syscall;
	}
}

EXPORT int prctl(int option, ...)
{
	unsigned long arguments[4];
	va_list rest;
	va_start(rest, option);
	for (size_t i = 0; i < COUNT_OF(arguments); i++)
		arguments[i] = va_arg(rest, unsigned long);
	va_end(rest);
	before_prctl(option, arguments[0], arguments[1]);
	return REAL(prctl)(option, arguments[0], arguments[1], arguments[2], arguments[3]);
}

#ifdef __x86_64__
DECLARE_REAL(syscall);

__attribute__((used)) static void *before_syscall(int number, unsigned long a, unsigned long b,
						  unsigned long c)
{
	void *next = real_address(&real_syscall);
	if (number == SYS_prctl)
		before_prctl((int)a, b, c);
	else if (number == SYS_seccomp && (unsigned)a == SECCOMP_SET_MODE_FILTER)
		before_seccomp(false, c);
	else if (number == SYS_seccomp && (unsigned)a == SECCOMP_SET_MODE_STRICT && !(unsigned)b)
		before_seccomp(true, 0);
	else if (number == SYS_exit_group)
		exit_through(next, (int)a);
	else if (number == SYS_setns)
		return (void *)setns_by_number;
	return system_call_is_recorded(number) ? (void *)system_call_record : next;
}

/* glibc has no function for seccomp. It must jump, as a clone returns on another stack. */
EXPORT __attribute__((naked)) long syscall(long number __attribute__((unused)), ...)
{
	ARCH_JUMP_TO_RESULT_OF(before_syscall);
}
#endif
