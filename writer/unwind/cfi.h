/* Rules from DWARF call frame information, which libunwind decodes and evaluates. */
#pragma once

#include "writer/symbols/cfi_table.h"
#include "writer/unwind/rule.h"

/** The position of a walk up one stack. */
struct unwind_state {
	uint64_t registers[REGISTER_COUNT];
	uint64_t return_slot; /**< Where the last step found the program counter, or 0. */
	struct stack_memory stack;
};

/** @return false if @p table, which must outlive the rule, has no valid one for the address. */
bool cfi_find_rule(const struct cfi_table *table, uint64_t address, struct rule *rule_ret);
/** Applies a RULE_GENERAL. */
bool cfi_step(const struct rule *rule, struct unwind_state *state);
