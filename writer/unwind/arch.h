/* What the unwinder knows of the processor. Registers go by their DWARF numbers. */
#pragma once

#include "base/util.h"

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
/** The registers that a function keeps for its caller: rbp, rbx and r12 to r15. */
#define PRESERVED_COUNT 6
#define PRESERVED_FP 0
static const uint8_t preserved_registers[PRESERVED_COUNT] = { REGISTER_FP, 3, 12, 13, 14, 15 };

struct rule;

/** A module's bytes. Reading past its end gives zeros. */
struct code_reader {
	void (*read)(const struct code_reader *reader, uint64_t offset, uint8_t *bytes,
		     size_t size);
	int fd;
	const void *image;
	size_t image_size;
};

void arch_load_registers(uint64_t registers[REGISTER_COUNT], const uint64_t *perf_registers);

/**
 * Derives a rule from the instructions themselves, for code that no table covers.
 *
 * @param offset Of the next instruction to run.
 * @param entry The offset of the module's entry point, or 0.
 */
bool arch_rule_from_code(const struct code_reader *code, uint64_t offset, bool after_call,
			 uint64_t entry, struct rule *rule_ret);
