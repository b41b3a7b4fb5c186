/*
 * The signal probe is an idle process that tells how a signal was addressed. The kernel does not
 * say whether a signal went to lo2s-run alone, which must pass it on, or to the whole job, so that
 * the program has it already. Only the second kind also reaches the probe.
 *
 * It also kills the program if lo2s-run is killed. The program could see a parent-death signal, and
 * would lose it with a change of user.
 */
#pragma once

#include <signal.h>

#include "launcher/child.h"

/**
 * Call it with all signals blocked. End the probe with SIGKILL.
 *
 * @param own_arguments,program_arguments Where ours and the program's begin in argv.
 */
struct child signal_probe_fork(pid_t program, char **own_arguments, char **program_arguments);

/** Whether the probe got this signal from the same sender. Each one counts once. */
bool signal_probe_saw(const struct child *probe, const siginfo_t *signal);
