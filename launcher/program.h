/* The program's first process, from fork to exec. */
#pragma once

#include <signal.h>

#include "launcher/child.h"
#include "options/options.h"
#include "protocol/launch.h"

struct program_setup {
	char **arguments;
	const char *file;    /**< NULL to search PATH for the first argument. */
	const char *library; /**< NULL for an MPI launcher, which runs unrecorded. */
	struct identity identity;
	/* As lo2s-run got them. */
	sigset_t signal_mask;
	struct sigaction child_action;
};

/**
 * The process waits for program_release(), and ends if its socket closes first. The caller is left
 * with all signals blocked, and with only the descriptors of descriptors_keep_only().
 */
struct child program_fork(struct program_setup *setup);
void program_release(const struct child *program, const struct writer_ready *ready);

/** For a process that has ended: false if it failed before or in exec, and has said why. */
bool program_started(const struct child *program);
/** Becomes the program, unrecorded. @return Only on failure, with the exit status. */
int program_run_untouched(const struct program_setup *setup);
