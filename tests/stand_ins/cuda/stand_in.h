/* How a test program drives the stand-ins for libcuda and libcupti. */
#pragma once

#include <cuda.h>
#include <cupti_activity.h>
#include <stdbool.h>

/** One record that CUPTI is to deliver. */
struct work {
	CUpti_ActivityKind kind;
	const char *name;
	uint32_t device, stream;
	uint64_t start, end; /**< On the tool's clock. Without them it is still running. */
	uint64_t bytes;
	uint8_t direction;
};

/** The stand-in for CUPTI fills these in. */
extern struct tool_hooks {
	uint64_t (*now)(void);
	void (*call)(CUpti_ApiCallbackSite site, const char *name, uint32_t correlation);
	void (*work)(const struct work *work, uint32_t correlation);
	void (*drop)(size_t count);
	void (*await_delivery)(void);
	void (*fail_fatally)(void);
} tool_hooks;

extern bool driver_is_torn_down;

/**
 * Initialises the driver if need be, and calls @p inner within @p outer.
 *
 * @param inner May be NULL.
 */
void stand_in_call(const char *outer, const char *inner, const struct work *work, size_t count);
