/* Tests whether the program's memory can be read, without the risk of a fault. */
#pragma once

#include "preload/runtime/state.h"

#define SMALLEST_PAGE 4096

/** The kernel reads a signal mask before it refuses an unknown way to apply it. */
static inline bool page_is_readable(uintptr_t address)
{
	address &= ~(uintptr_t)7;
	return address && sys(rt_sigprocmask, -1, address, NULL, 8) == -EINVAL;
}

static inline bool memory_is_readable(const void *bytes, size_t size)
{
	uintptr_t end = (uintptr_t)bytes + size;
	/* The page of our own frame needs no test, and often holds the caller's variables. */
	uintptr_t known_page = (uintptr_t)__builtin_frame_address(0) / SMALLEST_PAGE;
	for (uintptr_t at = (uintptr_t)bytes; at < end; at = align_up(at + 1, SMALLEST_PAGE)) {
		if (at / SMALLEST_PAGE != known_page && !page_is_readable(at))
			return false;
	}
	return end > (uintptr_t)bytes;
}

/**
 * perf's copy of a stack ends at the first page that has never been touched, as in a large array
 * on the stack. Reading maps the kernel's shared page of zeros there, which costs no memory.
 */
static inline void stack_prefault(void)
{
	uintptr_t top = (uintptr_t)__builtin_frame_address(0);
	for (uint32_t done = 0; done < library.settings.stack_bytes; done += SMALLEST_PAGE) {
		if (!page_is_readable(top - done - SMALLEST_PAGE))
			return;
	}
}
