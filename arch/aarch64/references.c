/* An address takes two instructions: adrp for its page, and a load or an addition for the rest. */
#include "writer/symbols/arch.h"

#define INSTRUCTION_SIZE 4
#define PAGE_BITS 12
#define LANDING_PAD 0xd503245f /* bti c */
#define PLT_ENTRY_SIZE 16

const struct instruction_set instruction_set = { .machine = EM_AARCH64,
						 .relative = R_AARCH64_RELATIVE,
						 .irelative = R_AARCH64_IRELATIVE,
						 .system_call = { 0x01, 0x00, 0x00, 0xd4 },
						 .system_call_size = INSTRUCTION_SIZE };

static uint32_t instruction_at(struct cursor code, size_t offset)
{
	return (uint32_t)cursor_number_at(code, offset, INSTRUCTION_SIZE);
}

static uint64_t sign_extended(uint64_t value, unsigned bits)
{
	uint64_t sign = UINT64_C(1) << (bits - 1);
	return ((value & (2 * sign - 1)) ^ sign) - sign;
}

static bool is_adrp(uint32_t instruction)
{
	return (instruction & 0x9f000000) == 0x90000000;
}

/** What adr or adrp gives. */
static uint64_t address_from(uint32_t instruction, uint64_t address)
{
	uint64_t distance = sign_extended((instruction >> 3 & ~3U) | (instruction >> 29 & 3), 21);
	return is_adrp(instruction) ? ((address >> PAGE_BITS) + distance) << PAGE_BITS
				    : address + distance;
}

static uint64_t constant_of(uint32_t instruction)
{
	return instruction >> 10 & 0xfff;
}

size_t arch_find_plt_entries(struct cursor code, uint64_t address, uint64_t stated_size,
			     reference_taker *take, void *context)
{
	(void)stated_size;
	size_t size = PLT_ENTRY_SIZE, last_start = 0, count = 0;
	for (size_t at = 0; at < code.size; at += INSTRUCTION_SIZE) {
		uint32_t page = instruction_at(code, at);
		uint32_t load = instruction_at(code, at + INSTRUCTION_SIZE);
		/* ldr x17, [x16, N] */
		if (!is_adrp(page) || (load & 0xffc003ff) != 0xf9400211)
			continue;
		bool has_pad = instruction_at(code, at - INSTRUCTION_SIZE) == LANDING_PAD;
		size_t start = has_pad ? at - INSTRUCTION_SIZE : at;
		/* Branch protection makes them longer. The first one is the lazy binder's. */
		if (++count > 2)
			size = start - last_start;
		last_start = start;
		uint64_t slot = address_from(page, address + at) + constant_of(load) * sizeof(slot);
		take(context, (struct code_reference){ address + start, slot });
	}
	return size;
}

void arch_find_references(struct cursor code, uint64_t address, bool has_fixed_addresses,
			  reference_taker *take, void *context)
{
	(void)has_fixed_addresses;
	/* What adrp has last put into each register. A stale one gives an address that nothing has.
	 */
	uint64_t pages[32];
	memset(pages, 0x80, sizeof(pages));
	for (size_t at = 0; at < code.size; at += INSTRUCTION_SIZE) {
		uint32_t instruction = instruction_at(code, at);
		uint64_t here = address + at, page = pages[instruction >> 5 & 0x1f], target = 0;
		if (is_adrp(instruction))
			pages[instruction & 0x1f] = address_from(instruction, here);
		else if ((instruction & 0x9f000000) == 0x10000000) /* adr */
			target = address_from(instruction, here);
		else if ((instruction & 0x7c000000) == 0x14000000) /* b or bl */
			target = here + sign_extended(instruction, 26) * INSTRUCTION_SIZE;
		else if ((instruction & 0xffc00000) == 0x91000000) /* add */
			target = page + constant_of(instruction);
		if (target)
			take(context, (struct code_reference){ here, target });
	}
}
