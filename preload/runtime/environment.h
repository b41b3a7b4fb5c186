/* Variables, without getenv and setenv: bash has its own, and libc's setenv allocates. */
#pragma once

/** @return NULL if it is unset or empty. */
const char *environment_value(const char *name);

/**
 * Sets SESSION_VARIABLE and library.new_variables, for the program and its descendants.
 *
 * @param initial The environment as the kernel laid it out.
 */
void environment_join_run(char **initial);
