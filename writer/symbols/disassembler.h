/* The text of the instruction at an offset in a binary, from Capstone. */
#pragma once

#include "writer/symbols/symbols.h"

/** Loads Capstone. @return NULL, or why nothing can be disassembled. */
const char *disassembler_load(void);

struct disassembler;

/** Follows a successful load. @return NULL if the binary is unusable, or for another processor. */
struct disassembler *disassembler_open(const struct binary_description *description);
void disassembler_close(struct disassembler *disassembler);
/** @return Allocated, in Intel's syntax. An unknown instruction is given as its first bytes. */
char *disassemble(struct disassembler *disassembler, uint64_t offset);
