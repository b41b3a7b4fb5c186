/* The addresses of the writer's sockets. Safe in the preloaded library. */
#pragma once

#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/decimal.h"
#include "base/syscall.h"
#include "protocol/launch.h"

#define SOCKET_FOLDER "/dev/shm/"
#define SOCKET_FILE_PREFIX ".lo2s-"

enum session_socket {
	SOCKET_HANDSHAKES,
	/**
	 * A datagram socket that the writer keeps empty. A process whose request has timed out
	 * fills its queue, and so tells all others, even those without the shared memory.
	 */
	SOCKET_STALL_FLAG,
	SESSION_SOCKET_COUNT,
};

static inline socklen_t socket_append_suffix(struct sockaddr_un *address, char *end,
					     enum session_socket which)
{
	if (which == SOCKET_STALL_FLAG)
		end = stpcpy(end, ".stall");
	return (socklen_t)(end - (char *)address);
}

/** An abstract name leaves no file behind. */
static inline socklen_t socket_abstract_address(const char *session, enum session_socket which,
						struct sockaddr_un *ret)
{
	size_t length = strnlen(session, SESSION_NAME_SIZE - 1);
	*ret = (struct sockaddr_un){ .sun_family = AF_UNIX };
	memcpy(ret->sun_path + 1, session, length);
	return socket_append_suffix(ret, ret->sun_path + 1 + length, which);
}

/** An abstract name holds in one network namespace only, so each socket also has a file. */
static inline socklen_t socket_file_address(const char *session, enum session_socket which,
					    struct sockaddr_un *ret)
{
	*ret = (struct sockaddr_un){ .sun_family = AF_UNIX };
	char *end = stpcpy(ret->sun_path, SOCKET_FOLDER SOCKET_FILE_PREFIX);
	for (size_t i = 0; session[i] && i < SESSION_NAME_SIZE - 1; i++)
		*end++ = (char)(session[i] == '/' ? '-' : session[i]);
	return socket_append_suffix(ret, end, which);
}

/** A second name of a run's socket, which descendants without SESSION_VARIABLE can work out. */
static inline void session_alias(int first_pid, char ret[static SESSION_NAME_SIZE])
{
	struct stat pid_namespace = { 0 };
	sys(newfstatat, 0, "/proc/self/ns/pid", &pid_namespace);
	char *end = append_number(stpcpy(ret, "lo2s/"), pid_namespace.st_ino);
	append_number(stpcpy(end, "/"), (uint64_t)first_pid);
}
