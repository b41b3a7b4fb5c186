/* What the unwinder knows of the processor. Registers go by their DWARF numbers. */
#pragma once

#include "base/arch.h"

#define WORD_SIZE 8

#ifdef __x86_64__
#include "arch/x86_64/registers.h"
#else
#include "arch/aarch64/registers.h"
#endif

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
/** For Go's code, which has moved the stack pointer by @p size bytes since its entry. */
struct rule arch_rule_of_go_frame(int32_t size);
