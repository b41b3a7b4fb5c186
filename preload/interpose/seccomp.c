#include "preload/interpose/seccomp.h"

#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/prctl.h>

#include "preload/interpose/real.h"
#include "preload/interpose/seccomp_filter.h"
#include "preload/runtime/readable.h"
#include "preload/runtime/start.h"

DECLARE_REAL(prctl);

/** Libraries probe for seccomp with calls that the kernel must refuse. */
static bool would_harm(const struct sock_fprog *filter)
{
	if (!memory_is_readable(filter, sizeof(*filter)) || filter->len > BPF_MAXINSNS ||
	    !memory_is_readable(filter->filter, filter->len * sizeof(*filter->filter)))
		return false;
	return !seccomp_filter_is_harmless(filter->filter, filter->len);
}

void before_seccomp(unsigned operation, unsigned flags, unsigned long filter)
{
	bool strict = operation == SECCOMP_SET_MODE_STRICT && !flags;
	if (!strict && operation != SECCOMP_SET_MODE_FILTER)
		return;
	/* This starts the library, which a filter might forbid later. */
	recording(DOMAIN_THREADS);
	if (library.passive || !(strict || would_harm((const struct sock_fprog *)filter)))
		return;
	library_turn_passive_across_exec();
	/* The filter may be for all threads, and some may still be starting. */
	for (size_t i = 0; library.process && i < THREAD_STARTS; i++) {
		while (library.process->thread_starts[i].pending)
			futex_wait(&library.process->thread_starts[i].pending, 1, NS_PER_MS);
	}
}

void before_prctl(int option, unsigned long mode, unsigned long argument)
{
	if (option == PR_SET_SECCOMP && mode == SECCOMP_MODE_STRICT)
		before_seccomp(SECCOMP_SET_MODE_STRICT, 0, 0);
	else if (option == PR_SET_SECCOMP)
		before_seccomp(SECCOMP_SET_MODE_FILTER, 0, argument);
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
