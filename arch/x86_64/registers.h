/* Include writer/unwind/arch.h instead. */
#pragma once

enum {
	REGISTER_RESULT = 0,
	REGISTER_FP = 6,
	REGISTER_SP = 7,
	REGISTER_PC = 16,
	REGISTER_COUNT,
	/** The column of the return address in a table. */
	REGISTER_RETURN = REGISTER_PC,
};

#define ARCH_ELF_MACHINE EM_X86_64
/** libunwind's DWARF_NUM_PRESERVED_REGS. */
#define TABLE_REGISTER_COUNT 17
/** Whether a call leaves its return address in REGISTER_RETURN, rather than on the stack. */
#define HAS_LINK_REGISTER false
/** Of a call to a fixed address. */
#define CALL_SIZE 5
/** Where a signal's frame has all registers, from its start. Here libc's table tells that. */
#define SIGNAL_REGISTERS_AT 0

/** Those that a function keeps for its caller, and that rules use: rbp, rbx and r12 to r15. */
#define PRESERVED_COUNT 6
#define PRESERVED_FP 0
static const uint8_t preserved_registers[PRESERVED_COUNT] = { REGISTER_FP, 3, 12, 13, 14, 15 };
/** How far below the end of a frame they may be saved. */
typedef int16_t frame_offset;

/** A register's position in a sample. r8 follows rip, as PERF_USER_REGISTERS skips the rest. */
static inline size_t position_in_sample(size_t number)
{
	// clang-format off
	static const uint8_t positions[REGISTER_COUNT] = {
		PERF_REG_X86_AX, PERF_REG_X86_DX, PERF_REG_X86_CX, PERF_REG_X86_BX,
		PERF_REG_X86_SI, PERF_REG_X86_DI, PERF_REG_X86_BP, PERF_REG_X86_SP,
		9, 10, 11, 12, 13, 14, 15, 16, PERF_REG_X86_IP,
	};
	// clang-format on
	return positions[number];
}

static inline uint64_t without_signature(uint64_t return_address)
{
	return return_address;
}
