/* The files through which a process in another network namespace reaches the writer's sockets. */
#pragma once

#include "protocol/sockets.h"

/** @return false if the socket got no file. */
bool socket_file_bind(int fd, const char *session, enum session_socket which);
void socket_files_remove(const char *session);
/** Removes those that this user's killed writers have left. */
void socket_files_remove_stale(void);
