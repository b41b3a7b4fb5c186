/*
 * An idle process beside the program that tells how a signal was addressed. The kernel does not say
 * whether a signal went to lo2s-run alone, which must pass it on, or to the whole job, so that the
 * program has it already. Only the second kind also reaches the witness.
 *
 * It also kills the program if lo2s-run is killed. The program could see a parent-death signal, and
 * would lose it with a change of user.
 */
#pragma once

#include <signal.h>

#include "launcher/child.h"

/**
 * Call it with all signals blocked. End the witness with SIGKILL.
 *
 * @param own_words,program_words Where in main()'s argv our words and the program's begin.
 */
struct child witness_fork(pid_t program, char **own_words, char **program_words);

/** Whether the witness got this signal from the same sender. Each one counts once. */
bool witness_saw(const struct child *witness, const siginfo_t *signal);
