/* Work measured in CPU time, so that a loaded machine changes no share. Include it first. */
#pragma once

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Stand-ins for what an old glibc lacks. */
#if !__GLIBC_PREREQ(2, 30)
#define gettid() (pid_t) syscall(SYS_gettid)
#endif
#if !__GLIBC_PREREQ(2, 34)
#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef SYS_openat2
#define SYS_openat2 437
#endif
#define closefrom(fd) syscall(SYS_close_range, fd, ~0U, 0)
#define _Fork() (pid_t) syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)
#endif

#define INLINED static inline __attribute__((always_inline))
/* Keeps its name and, as the tests forbid sibling calls, its frame. */
#ifdef __clang__
#define OWN_FRAME __attribute__((noinline))
#else
#define OWN_FRAME __attribute__((noipa))
#endif

#define QUOTE(text) #text
#define QUOTE_VALUE(macro) QUOTE(macro)
/* Raw system calls: a verdict must get out of signal handlers, tiny stacks and broken wrappers. */
#define PUT(fd, literal) syscall(SYS_write, fd, literal, sizeof(literal) - 1)
#define REQUIRE(condition)                                                                         \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			PUT(2, __FILE__ ":" QUOTE_VALUE(__LINE__) ": failed: " #condition "\n");   \
			syscall(SYS_exit_group, 99);                                               \
			__builtin_unreachable();                                                   \
		}                                                                                  \
	} while (0)

INLINED long cpu_time_us(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* A macro, so that the time belongs to the calling function and line. */
#define BURN_MS(ms)                                                                                \
	for (long end = cpu_time_us() + 1000L * (ms); cpu_time_us() < end;)                        \
		for (int spin = 0; spin < 200000; spin++)                                          \
	__asm__ volatile("" : "+r"(spin))
