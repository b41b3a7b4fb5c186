/*
 * A runtime takes only one OMPT tool, so we start the one that the user has chosen and pass every
 * callback on. The words that OMPT offers a tool to keep its data in all stay that tool's.
 */
#pragma once

#include <omp-tools.h>

#include "base/util.h"

#define CALLBACK_LIMIT 64

/** NULL without one. */
extern ompt_start_tool_result_t *other_tool;
/** Its callbacks. The runtime calls them itself for the events that we have none for. */
extern ompt_callback_t other_callbacks[CALLBACK_LIMIT];

#define PASS_ON(event, type, ...)                                                                  \
	do {                                                                                       \
		ompt_callback_t other = other_callbacks[ompt_callback_##event];                    \
		if (other)                                                                         \
			((ompt_callback_##type##_t)other)(__VA_ARGS__);                            \
	} while (0)

/** Looks for it as the runtime would. @return NULL without one. */
ompt_start_tool_result_t *other_tool_start(unsigned version, const char *runtime);

/** Registers our callbacks, then lets the other tool register its own. */
void other_tool_initialize(ompt_function_lookup_t lookup, int device,
			   const ompt_callback_t ours[static CALLBACK_LIMIT]);
void other_tool_finalize(void);
