/* Wraps syscall(), through which a program can bypass the wrappers of any folder. */
#include <sched.h>

#include "preload/interpose/exit.h"
#include "preload/interpose/real.h"
#include "preload/interpose/seccomp.h"
#include "preload/io/system_calls.h"

DECLARE_REAL(syscall);

static long setns_by_number(UNUSED long number, int fd, int type)
{
	return setns(fd, type);
}

/** @return The function that is to make the call. */
__attribute__((used)) static void *before_syscall(int number, unsigned long a, unsigned long b,
						  unsigned long c)
{
	void *real = real_address(&real_syscall);
	if (number == SYS_prctl)
		before_prctl((int)a, b, c);
	else if (number == SYS_seccomp)
		before_seccomp((unsigned)a, (unsigned)b, c);
	else if (number == SYS_exit_group)
		exit_before_call(real, (int)a);
	else if (number == SYS_setns)
		return (void *)setns_by_number;
	return system_call_is_recorded(number) ? (void *)system_call_record : real;
}

/* It must jump, not call, as a clone returns on another stack. */
ASSEMBLY_FUNCTION(syscall, ARCH_JUMP_TO_RESULT_OF(before_syscall));
