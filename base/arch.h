/* What depends on the processor. Each arch/NAME/base.h defines the same names. */
#pragma once

#include "base/util.h"

/** Where a thread is, which is all that an unwinder needs between two calls. */
struct code_position {
	uint64_t pc, sp, fp;
};

/** An exported function whose body is the given assembly. gcc has no naked functions for Arm. */
#define ASSEMBLY_FUNCTION(name, body)                                                              \
	__asm__(".pushsection .text; .balign 16; .globl " #name "; .type " #name                   \
		", %function\n" #name ": .cfi_startproc\n" body "\n.cfi_endproc; .size " #name     \
		", . - " #name "; .popsection")

#if defined(__x86_64__)
#include "arch/x86_64/base.h"
#elif defined(__aarch64__)
#include "arch/aarch64/base.h"
#else
#error "lo2s supports x86-64 and aarch64. Another processor needs its own folder in arch/."
#endif
