/* Names code that has no file, from its process's perf map. The names go to the spool. */
#pragma once

#include "writer/drain/core/state.h"

/** @return An address in the binary "[jit]", whose offsets are the numbers of names. */
struct code_address jit_address(struct process *process, uint64_t address, uint64_t time);
/** Tells the unwinder if it is in one of Python's trampolines. @return Whether it is new. */
bool jit_mark_trampoline(struct process *process, uint64_t address, uint64_t time);
/** At its exec or its end. Reads the map a last time, as some runtimes only write it then. */
void jit_forget_process(struct process *process);
