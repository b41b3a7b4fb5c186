/* What one instruction does, read from its text. arch/NAME/assembly.c defines the functions. */
#pragma once

#include "base/memory.h"
#include "base/strings.h"

#define NO_REGISTER (-1)
#define REGISTERS 64

struct decoded {
	uint64_t address, next;
	char mnemonic[16], operands[64];
};
typedef ARRAY(struct decoded) decoded_list;

/** A bit for each register, which stands for all its parts. */
typedef uint64_t register_set;

struct operand {
	bool is_memory;
	int base, index;       /**< A register is a base. */
	int64_t scale, number; /**< That is an immediate or a displacement. */
	int64_t size;
};

enum arithmetic {
	NO_ARITHMETIC,
	SCALAR_ARITHMETIC,
	PACKED_ARITHMETIC
};

struct instruction {
	register_set reads, writes;
	struct operand memory; /**< Its is_memory is false if it touches none. */
	bool stores;
	bool uses_variable; /**< The memory is where unoptimized code keeps its variables. */
	enum arithmetic arithmetic; /**< On floating-point numbers. */
	bool divides, is_fused;
	bool accumulates; /**< All that it does with the register that it writes is to add to it. */
	int counter;	  /**< The register that it changes by `step`, or compares with `limit`. */
	int64_t step, limit;
};

/** Those that point to the frame. */
extern const register_set frame_registers;
/** A compiler takes these when it has no others left. */
extern const register_set last_registers;

void instruction_parse(const struct decoded *decoded, struct instruction *ret);
/** Whether it is a jump, a call or a return. */
bool is_branch(const struct decoded *instruction);
/** @return 0 for anything but a direct jump. */
uint64_t jump_target(const struct decoded *instruction);
#define PROLOGUE_SIZE 32
/** Whether a function starts as every unoptimized one does. */
bool has_plain_prologue(const uint8_t code[static PROLOGUE_SIZE]);

static inline register_set only(int number)
{
	return number == NO_REGISTER ? 0 : UINT64_C(1) << number;
}

static inline bool starts_with_any(const char *text, const char *const *prefixes)
{
	while (*prefixes && !starts_with(text, *prefixes))
		prefixes++;
	return *prefixes;
}

#define IS_ONE_OF(text, ...) starts_with_any(text, (const char *const[]){ __VA_ARGS__, NULL })
