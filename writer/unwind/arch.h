/* What the unwinder knows of the processor. Registers go by their DWARF numbers. */
#pragma once

#include "base/arch.h"

#ifndef __x86_64__
#error "Unwinding is written for x86-64. Another processor needs its own arch.h and x86_64.c."
#endif

enum {
	REGISTER_RESULT = 0,
	REGISTER_FP = 6,
	REGISTER_SP = 7,
	REGISTER_PC = 16,
	REGISTER_COUNT
};

#define ARCH_ELF_MACHINE EM_X86_64
#define WORD_SIZE 8
/** Where a call leaves the return address, from the canonical frame address (CFA). */
#define RETURN_ADDRESS_AT (-WORD_SIZE)
/** The registers that a function keeps for its caller: rbp, rbx and r12 to r15. */
#define PRESERVED_COUNT 6
#define PRESERVED_FP 0
static const uint8_t preserved_registers[PRESERVED_COUNT] = { REGISTER_FP, 3, 12, 13, 14, 15 };

/** Each register's position in a sample. r8 follows rip, as PERF_USER_REGISTERS skips the rest. */
// clang-format off
static const uint8_t sampled_registers[REGISTER_COUNT] = {
	PERF_REG_X86_AX, PERF_REG_X86_DX, PERF_REG_X86_CX, PERF_REG_X86_BX,
	PERF_REG_X86_SI, PERF_REG_X86_DI, PERF_REG_X86_BP, PERF_REG_X86_SP,
	9, 10, 11, 12, 13, 14, 15, 16, PERF_REG_X86_IP,
};
// clang-format on

struct elf_file;
struct rule;

/**
 * Derives a rule from the instructions themselves, for code that no table covers.
 *
 * @param offset Of the next instruction to run.
 */
bool arch_rule_from_code(const struct elf_file *code, uint64_t offset, bool after_call,
			 struct rule *rule_ret);
/** See dso_frame_size(). @param offset Of the function's first instruction. */
bool arch_frame_size(const struct elf_file *code, uint64_t offset, uint64_t *size_ret);
