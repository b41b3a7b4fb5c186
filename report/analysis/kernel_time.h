/* Time in the kernel outside I/O calls, by the code that has caused it. */
#pragma once

#include "report/analysis/core/run.h"

enum kernel_cause {
	CAUSE_SYSTEM_CALL,
	CAUSE_FIRST_TOUCH, /**< A page fault in new memory, as far as is known. */
	CAUSE_REFAULT,	   /**< One at an address that has faulted before. */
	CAUSE_MAPPED_FILE,
	KERNEL_CAUSES,
};

struct kernel_times {
	context_amounts wall[KERNEL_CAUSES]; /**< Shared among threads as in wall_times_of(). */
	uint64_t faults[KERNEL_CAUSES];
	context_amounts faults_by_file;
};

const struct kernel_times *kernel_times_of(const struct run *run);
