/*
 * System calls that leave errno alone, are no cancellation points, and bypass any interposer.
 * They return -errno on failure.
 */
#pragma once

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/arch.h"

/* Newer than the oldest headers. Such calls have one number on all processors. */
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#ifndef SYS_clone3
#define SYS_clone3 435
#endif
#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef SYS_openat2
#define SYS_openat2 437
#endif
#ifndef SYS_faccessat2
#define SYS_faccessat2 439
#endif

#define SYS_PADDED(number, a, b, c, d, e, f, ...)                                                  \
	arch_syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/* The library has the linker list the calls that it makes, to check seccomp filters against. */
#ifdef LIST_SYSTEM_CALLS
#define SYS_LIST(number)                                                                           \
	__asm__ volatile(".pushsection system_calls, \"a\"; .balign 4; .long %c0; .popsection"     \
			 :                                                                         \
			 : "i"(number))
#else
#define SYS_LIST(number)
#endif

/** sys(getpid), sys(close, fd) */
#define sys(name, ...)                                                                             \
	({                                                                                         \
		SYS_LIST(SYS_##name);                                                              \
		SYS_PADDED(SYS_##name, ##__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0);                        \
	})

static inline struct timespec timespec_from_ns(uint64_t ns)
{
	return (struct timespec){ (time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S) };
}

static inline uint64_t timespec_to_ns(struct timespec time)
{
	return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

/** Sleeps while @p word holds @p value. @return false if the time ran out. */
static inline bool futex_wait(_Atomic uint32_t *word, uint32_t value, uint64_t timeout_ns)
{
	struct timespec timeout = timespec_from_ns(timeout_ns);
	return sys(futex, word, FUTEX_WAIT, value, &timeout) != -ETIMEDOUT;
}

static inline void futex_wake(_Atomic uint32_t *word)
{
	sys(futex, word, FUTEX_WAKE, INT_MAX);
}
