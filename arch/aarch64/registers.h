/* Include writer/unwind/arch.h instead. arch/x86_64/registers.h explains the names. */
#pragma once

#include <signal.h>
#include <sys/ucontext.h>

enum {
	REGISTER_RESULT = 0,
	REGISTER_FP = 29,
	REGISTER_RETURN = 30,
	REGISTER_SP = 31,
	REGISTER_PC = 32,
	REGISTER_COUNT,
};

#define ARCH_ELF_MACHINE EM_AARCH64
#define TABLE_REGISTER_COUNT 97
#define HAS_LINK_REGISTER true
#define CALL_SIZE 4
#define SIGNAL_REGISTERS_AT (sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs))

/* No compiler finds a caller's frame by another register. */
#define PRESERVED_COUNT 1
#define PRESERVED_FP 0
static const uint8_t preserved_registers[PRESERVED_COUNT] = { REGISTER_FP };
/* gcc saves registers at the far end of a frame. */
typedef int32_t frame_offset;

static inline size_t position_in_sample(size_t number)
{
	return number;
}

/** "hint 7" is xpaclri. Only the processor knows which bits pointer authentication takes. */
static inline uint64_t without_signature(uint64_t return_address)
{
	register uint64_t x30 __asm__("x30") = return_address;
	__asm__("hint 7" : "+r"(x30));
	return x30;
}
