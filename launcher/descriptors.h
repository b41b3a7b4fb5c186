/* Keeps the program's descriptors and ours apart. */
#pragma once

#include "protocol/launch.h"

#define KEPT_SOCKET_FD WRITER_CONTROL_FD

/** Fills closed standard descriptors until the next exec, so that none of ours lands there. */
void descriptors_fill_standard(void);

/**
 * Closes all but standard error and @p socket, so that a pipe ends when the program closes it.
 * Standard input and output become /dev/null, and the socket moves to KEPT_SOCKET_FD. All four then
 * stay open across exec.
 */
void descriptors_keep_only(int socket);
