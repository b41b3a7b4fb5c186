/* The text of the instruction at an offset in a binary, from Capstone. */
#pragma once

#include "base/memory.h"
#include "writer/symbols/symbols.h"

/** Loads Capstone. @return NULL, or why nothing can be disassembled. */
const char *disassembler_load(void);

struct instruction_request {
	uint64_t offset;
	char **text_ret; /**< Allocated, in Intel's syntax. An unknown one gives its first bytes. */
};
typedef ARRAY(struct instruction_request) instruction_list;

/** Follows a successful load. Does nothing if the binary is unusable, or for another processor. */
void disassemble(const struct binary_description *binary, const instruction_list *instructions);
