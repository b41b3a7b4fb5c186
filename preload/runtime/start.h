/* Joins a run, or starts one, at the first wrapper that is called or else in the constructor. */
#pragma once

#include "preload/runtime/state.h"

/** Finds or starts the writer, once. @return The domains to record. */
uint32_t library_start(void);

static inline bool recording(enum domain domain)
{
	uint32_t domains = atomic_load_explicit(&library.domains, memory_order_acquire);
	return likely(domains & domain) ||
	       (domains & DOMAINS_UNDECIDED && library_start() & domain);
}

/**
 * Names the one function that starts the modules above the runtime, just before recording begins.
 * Another library's constructor can call a wrapper before any code of main.c has run, so the linker
 * has to install it.
 */
#define START_HOOK(function)                                                                       \
	static void (*const hook)(void) __attribute__((section("start_hook"), used)) = function
