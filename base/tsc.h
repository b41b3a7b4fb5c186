/*
 * The processor's time stamp counter, or Arm's generic timer. If it is the kernel's clock source,
 * threads record its raw values, which on x86-64 costs less than half of a call into the vDSO. The
 * writer converts them.
 */
#pragma once

#include "base/arch.h"

/** Marks a record's time whose other bits are a TSC value. */
#define TIME_IS_TSC (UINT64_C(1) << 63)

/** @param ordered Waits for earlier instructions, such as the load that has ended a wait. */
static inline uint64_t tsc_read(bool ordered)
{
	return arch_read_tsc(ordered) | TIME_IS_TSC;
}
