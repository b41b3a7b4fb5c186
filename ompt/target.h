/* OpenMP offload: target regions and data movement, for --accel openmp. */
#pragma once

#include "ompt/other_tool.h"
#include "preload/runtime/start.h"

#define DOMAIN_OFFLOAD domain_of_accelerator(ACCELERATOR_OPENMP)

/** LLVM's ident_t. */
struct source_location {
	int32_t unused[4];
	const char *text; /**< ";file;function;line;column;;" */
};

extern THREAD_LOCAL struct offloading {
	union {
		const struct source_location *construct; /**< That is about to begin, or NULL. */
		uint64_t start;				 /**< Of the activity in progress. */
	};
	uint32_t correlation; /**< Of the call in progress. */
	uint16_t device;
	bool in_construct;
} offloading;

void target_add_callbacks(ompt_callback_t callbacks[static CALLBACK_LIMIT]);
/** Call it once the user's tool has registered its callbacks. */
void target_yield_to_other_tool(ompt_function_lookup_t lookup);
