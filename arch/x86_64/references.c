#include "writer/symbols/arch.h"

#define JUMP_SIZE 6

enum {
	CALL = 0xe8,
	JUMP = 0xe9,
	LEA = 0x8d,
	MOVE_CONSTANT = 0xb8, /* Plus the register. */
	REGISTER_BITS = 0x07,
	MODE_BITS = 0xc7,
	MODE_RELATIVE = 0x05,
};

const struct instruction_set instruction_set = { .machine = EM_X86_64,
						 .relative = R_X86_64_RELATIVE,
						 .irelative = R_X86_64_IRELATIVE,
						 .system_call = { 0x0f, 0x05 },
						 .system_call_size = 2 };

size_t arch_find_plt_entries(struct cursor code, uint64_t address, uint64_t stated_size,
			     reference_taker *take, void *context)
{
	static const uint8_t jump[] = { 0xff, 0x25 }, nop_then_jump[] = { 0x66, 0x90, 0xff, 0x25 };
	/* Static programs have short entries, and do not state their size. */
	bool is_short = stated_size == 8 ||
			(code.size >= 16 && memcmp(code.bytes + JUMP_SIZE, nop_then_jump, 4) == 0);
	size_t size = is_short ? 8 : 16;
	for (size_t start = 0; start + size <= code.size; start += size) {
		const uint8_t *found = memmem(code.bytes + start, size - 4, jump, sizeof(jump));
		if (!found)
			continue;
		int32_t distance;
		memcpy(&distance, found + sizeof(jump), sizeof(distance));
		uint64_t next = address + (uint64_t)(found - code.bytes) + JUMP_SIZE;
		take(context,
		     (struct code_reference){ address + start, next + (uint64_t)distance });
	}
	return size;
}

/** @return What the four bytes at @p operand would refer to after the two before them, or 0. */
static uint64_t target_of(const uint8_t *operand, uint64_t address, bool has_fixed_addresses)
{
	int32_t value;
	memcpy(&value, operand, sizeof(value));
	if (operand[-1] == CALL || operand[-1] == JUMP ||
	    (operand[-2] == LEA && (operand[-1] & MODE_BITS) == MODE_RELATIVE))
		return address + sizeof(value) + (uint64_t)value;
	if (has_fixed_addresses && (operand[-1] & ~REGISTER_BITS) == MOVE_CONSTANT)
		return (uint32_t)value;
	return 0;
}

void arch_find_references(struct cursor code, uint64_t address, bool has_fixed_addresses,
			  reference_taker *take, void *context)
{
	for (size_t i = 2; i + sizeof(int32_t) <= code.size; i++) {
		uint64_t target = target_of(code.bytes + i, address + i, has_fixed_addresses);
		if (target)
			take(context, (struct code_reference){ address + i, target });
	}
}
