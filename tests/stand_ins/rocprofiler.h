/* How a program drives the stand-in for rocprofiler-sdk. Times are nanoseconds of its clock. */
#pragma once

#include <stdint.h>

enum {
	CPU_AGENT = 7001,
	FIRST_GPU,
	SECOND_GPU
};

/* Loads the tools, as the real one does when HIP registers. */
void sdk_start(void);
/* Runs a quarter faster than CLOCK_MONOTONIC_RAW, so that an offset cannot convert it. */
uint64_t sdk_clock(uint64_t raw_time);
void sdk_load_kernel(uint64_t kernel, const char *symbol);
/* Reports its entry and its exit. Returns its correlation. */
uint64_t sdk_call(const char *name);
void sdk_dispatch(uint64_t correlation, uint64_t agent, uint64_t queue, uint64_t kernel,
		  uint64_t start, uint64_t end);
void sdk_copy(uint64_t correlation, uint32_t direction, uint64_t from, uint64_t to, uint64_t bytes,
	      uint64_t start, uint64_t end);
void sdk_drop(uint64_t count);
/* How many records wait for a flush. */
int sdk_pending(void);
/* Hands them over, as at the watermark. */
void sdk_overflow(void);
/* Makes every flush hang, and waits until one does. */
void sdk_hang(void);
