/* What depends on the processor. Safe in the preloaded library. */
#pragma once

#include <asm/perf_regs.h>

#include "base/util.h"

/** The registers that a sample carries: all but the flags and the segments. */
#define PERF_USER_REGISTERS                                                                        \
	(((UINT64_C(2) << PERF_REG_X86_IP) - 1) | UINT64_C(0xff) << PERF_REG_X86_R8)
