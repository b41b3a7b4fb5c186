/* Finds the real functions that wrappers hide: those of the next preloaded library, or libc's. */
#pragma once

#include "preload/runtime/util.h"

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

/** Starts a wrapper whose prototype need not be libc's. It calls WRAPPED(symbol), not REAL. */
#define DEFINE_WRAPPER(type, symbol, parameters)                                                   \
	DECLARE_REAL(symbol);                                                                      \
	EXPORT type wrap_##symbol parameters __asm__(#symbol);                                     \
	type wrap_##symbol parameters
#define WRAPPED(symbol) ((__typeof__(&wrap_##symbol))real_address(&real_##symbol))
