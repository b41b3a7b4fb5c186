/* Variables, without getenv and setenv: bash has its own, and libc's setenv allocates. */
#pragma once

/** @return NULL if it is unset or empty. */
const char *environment_value(const char *name);

/**
 * Sets SESSION_VARIABLE to library.session.
 *
 * @param initial The environment as the kernel laid it out.
 * @param others As in struct writer_ready. They become part of the environment.
 */
void environment_join_run(char **initial, char *others);
