/*
 * The processor's time stamp counter. Where the kernel's raw clock runs on it, threads stamp their
 * records with it for under half the cost of the vDSO, and the writer converts.
 */
#pragma once

#include "base/util.h"

/** In a record's time: the other bits are ticks. */
#define TIME_IS_TSC (UINT64_C(1) << 63)

/** @param ordered Not before earlier instructions are done, such as the load that ends a wait. */
static inline uint64_t tsc_read(bool ordered)
{
#ifdef __x86_64__
	if (ordered)
		__asm__ volatile("lfence" ::: "memory");
	return __builtin_ia32_rdtsc() | TIME_IS_TSC;
#else
	(void)ordered;
	return TIME_IS_TSC;
#endif
}
