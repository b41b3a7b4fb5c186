/* What the reader of binaries knows of the processor. arch/NAME/references.c defines it. */
#pragma once

#include "writer/symbols/cursor.h"

struct instruction_set {
	uint16_t machine;
	uint32_t relative, irelative; /**< Two types of relocation. */
	/** The instruction that calls the kernel. */
	uint8_t system_call[4], system_call_size;
};
extern const struct instruction_set instruction_set;

/** An instruction at @p address, or the PLT entry there, that names the address @p target. */
struct code_reference {
	uint64_t address, target;
};
typedef void reference_taker(void *context, struct code_reference reference);

/** Passes on each entry with its slot in the GOT. @return The size of an entry. */
size_t arch_find_plt_entries(struct cursor code, uint64_t address, uint64_t stated_size,
			     reference_taker *take, void *context);
/** Passes on what may call or take an address. Data may look like that too. */
void arch_find_references(struct cursor code, uint64_t address, bool has_fixed_addresses,
			  reference_taker *take, void *context);
