/* The instruction at an offset in a binary, from Capstone, and what the code around it is like. */
#pragma once

#include "base/memory.h"
#include "protocol/code_traits.h"
#include "writer/symbols/symbols.h"

/** Loads Capstone. @return NULL, or why nothing can be disassembled. */
const char *disassembler_load(void);

struct found_instruction {
	char *text; /**< Allocated, in Intel's syntax. An unknown one gives its first bytes. */
	enum code_trait trait;
};

struct instruction_request {
	uint64_t offset;
	struct found_instruction *ret;
};
typedef ARRAY(struct instruction_request) instruction_list;

/** Follows a successful load. Does nothing if the binary is unusable, or for another processor. */
void disassemble(const struct binary_description *binary, instruction_list *instructions);
