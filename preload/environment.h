/* Variables, without getenv and setenv: bash has its own, and libc's setenv allocates. */
#pragma once

/** @return NULL if it is unset or empty. */
const char *environment_value(const char *name);

/** Sets SESSION_VARIABLE to library.session. @param initial The environment as the kernel laid it
 * out. */
void environment_add_session(char **initial);
