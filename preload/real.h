/* The functions that ours hide: those of the next preloaded library, or libc's. */
#pragma once

#include "base/arch.h"
#include "protocol/records.h"

#define EXPORT __attribute__((visibility("default")))

/** The time in what such a function calls is the tracer's. It must not end in a tail call. */
#define OWN_CALLS __attribute__((noinline, section(OWN_CALLS_SECTION)))

struct real_function {
	const char *name;
	void *address;
};

/**
 * Lists a function to be looked up, at file scope. All are looked up together at the first use of
 * any, as a signal handler or the child of a fork could not do it safely later.
 */
#define DECLARE_REAL(function)                                                                     \
	static struct real_function real_##function                                                \
		__attribute__((section("real_functions"), used, aligned(8))) = { #function, NULL }

void real_functions_resolve(void);

static inline void *real_address(const struct real_function *function)
{
	if (unlikely(!function->address))
		real_functions_resolve();
	return function->address;
}

/** REAL(close)(fd) */
#define REAL(function) ((__typeof__(&(function)))real_address(&real_##function))
