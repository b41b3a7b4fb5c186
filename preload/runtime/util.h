/* Attributes and small helpers for code that runs inside the program. */
#pragma once

#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "base/syscall.h"
#include "protocol/records.h"

#define EXPORT __attribute__((visibility("default")))
#define UNUSED __attribute__((unused))
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/** The time in what such a function calls is the tracer's. It must not end in a tail call. */
#define OWN_CALLS __attribute__((noinline, section(OWN_CALLS_SECTION)))

static inline void errno_restore(const int *saved)
{
	errno = *saved;
}

/** @return The mask to restore. It blocks glibc's own signals too, so cancellation waits. */
static inline uint64_t signals_block(void)
{
	uint64_t all = UINT64_MAX, old = 0;
	sys(rt_sigprocmask, SIG_SETMASK, &all, &old, sizeof(old));
	return old;
}

static inline void signals_restore(const uint64_t *mask)
{
	sys(rt_sigprocmask, SIG_SETMASK, mask, NULL, sizeof(*mask));
}

/* These two last until the end of their scope. */
#define KEEP_ERRNO __attribute__((cleanup(errno_restore), unused)) const int saved_errno = errno
#define BLOCK_SIGNALS                                                                              \
	__attribute__((cleanup(signals_restore), unused)) const uint64_t saved_mask =              \
		signals_block()

/** @return The address, or -errno. */
static inline long map_anonymous(size_t size)
{
	return sys(mmap, NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static inline _Noreturn void exit_group(int status)
{
	for (;;)
		sys(exit_group, status);
}

static inline void atomic_raise(_Atomic uint32_t *maximum, uint32_t value)
{
	uint32_t seen = *maximum;
	while (seen < value && !atomic_compare_exchange_weak(maximum, &seen, value))
		;
}
