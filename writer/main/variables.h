/* The variables that the options need in the program's environment. */
#pragma once

#include "options/options.h"
#include "protocol/launch.h"

/**
 * Fills in ready->variables, which must be zeros.
 *
 * @param is_attached No program is started, or it runs already.
 * @return false after printing an error, as for an accelerator that cannot be recorded.
 */
bool choose_variables(const struct options *options, bool is_attached, struct writer_ready *ready);

struct backend;

/** @return What keeps a back end from recording, or NULL. The caller frees it. */
char *backend_obstacle(const struct backend *backend);
