/* Reaches the writer's sockets from any network namespace, and keeps the run's stall flag. */
#pragma once

#include "protocol/handshake.h"
#include "protocol/sockets.h"

/** Does not wait. @return 0 or -errno; -ECONNREFUSED if there is no such socket. */
long writer_connect(int fd, const char *session, enum session_socket which);

/** Whether a process has waited for an answer in vain since the writer last ran. */
bool stall_flag_is_raised(const char *session);
void stall_flag_raise(const char *session);
