/*
 * How a thread introduces itself: it connects to the writer's SOCK_SEQPACKET socket, sends struct
 * hello, receives struct register_reply and closes the connection.
 */
#pragma once

#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "protocol/launch.h"
#include "protocol/shm.h"

/** Raise it with any change to this file, shm.h, ring.h or the records. */
#define HANDSHAKE_VERSION 7

enum register_kind {
	REGISTER_PROCESS, /**< The library was loaded. The welcome carries the area's descriptor. */
	REGISTER_THREAD,  /**< May carry the descriptors of the thread's events. */
	REGISTER_INHERITED, /**< Asks for events that the thread's children inherit. */
	REGISTER_GAVE_UP,   /**< REGISTER_PROCESS got no answer, so the process runs unrecorded. */
};

struct register_request {
	uint32_t version;
	uint32_t kind;
	int32_t pid, tid; /**< As the sender's PID namespace numbers them. */
	uint32_t rank;	  /**< Its MPI rank plus one, in the first hello after an exec; or 0. */
};

enum event_mode {
	EVENT_MODE_UNKNOWN,
	EVENT_MODE_NONE,
	EVENT_MODE_DENIED, /**< The writer may not open the thread's events; the thread itself may.
			    */
	EVENT_MODE_OWN,	   /**< It has events and a buffer of its own. */
	EVENT_MODE_INHERITED, /**< It has an event for each CPU, and so will its children. */
};

struct register_reply {
	int32_t pid, tid; /**< As the writer's PID namespace numbers them. */
	uint32_t event_mode;
	uint32_t
		waits_at_exit; /**< It is the first process, and no launcher waits for the trace. */
	int64_t clock_offset;  /**< For REGISTER_PROCESS. */
};

/** The name is abstract, so no file is left behind. */
static inline socklen_t session_address(const char *name, struct sockaddr_un *ret)
{
	size_t length = 0;
	*ret = (struct sockaddr_un){ .sun_family = AF_UNIX };
	for (; name[length] && length < SESSION_NAME_SIZE - 1; length++)
		ret->sun_path[length + 1] = name[length];
	return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}

enum session_socket {
	SOCKET_HANDSHAKES,
	/**
	 * A datagram socket that the writer keeps empty. A process that has waited for an answer in
	 * vain fills its queue, and so tells all others, also those without the shared area.
	 */
	SOCKET_STALL_FLAG,
	SESSION_SOCKET_COUNT,
};

#define SOCKET_FOLDER "/dev/shm/"
#define SOCKET_FILE_PREFIX ".lo2s-"

static inline socklen_t end_socket_address(struct sockaddr_un *address, char *end,
					   enum session_socket which)
{
	if (which == SOCKET_STALL_FLAG)
		end = stpcpy(end, ".stall");
	return (socklen_t)(end - (char *)address);
}

static inline socklen_t socket_abstract_address(const char *session, enum session_socket which,
						struct sockaddr_un *ret)
{
	socklen_t size = session_address(session, ret);
	return end_socket_address(ret, (char *)ret + size, which);
}

/** An abstract name holds in one network namespace only, so each socket also has a file. */
static inline socklen_t socket_file_address(const char *session, enum session_socket which,
					    struct sockaddr_un *ret)
{
	*ret = (struct sockaddr_un){ .sun_family = AF_UNIX };
	char *end = stpcpy(ret->sun_path, SOCKET_FOLDER SOCKET_FILE_PREFIX);
	for (size_t i = 0; session[i] && i < SESSION_NAME_SIZE - 1; i++)
		*end++ = (char)(session[i] == '/' ? '-' : session[i]);
	return end_socket_address(ret, end, which);
}

/** Like stpcpy, for a number in decimal. */
static inline char *append_number(char *end, uint64_t number)
{
	size_t digits = 1;
	for (uint64_t rest = number; rest >= 10; rest /= 10)
		digits++;
	end[digits] = '\0';
	for (size_t i = digits; i-- > 0; number /= 10)
		end[i] = (char)('0' + number % 10);
	return end + digits;
}

/** A second name of a run's socket, which descendants without SESSION_VARIABLE can work out. */
static inline void session_alias(int first_pid, char ret[static SESSION_NAME_SIZE])
{
	struct stat pid_namespace = { 0 };
	sys(newfstatat, 0, "/proc/self/ns/pid", &pid_namespace);
	char *end = append_number(stpcpy(ret, "lo2s/"), pid_namespace.st_ino);
	append_number(stpcpy(end, "/"), (uint64_t)first_pid);
}

/** @return The bytes sent, or -errno. */
static inline long send_with_fds(int socket, const void *bytes, size_t size, const int *fds,
				 size_t fd_count)
{
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(THREAD_EVENT_COUNT * sizeof(int))];
	} control = { .room = { 0 } };
	struct iovec part = { (void *)bytes, size };
	struct msghdr message = { .msg_iov = &part, .msg_iovlen = 1 };
	if (fd_count) {
		control.header.cmsg_len = CMSG_LEN(fd_count * sizeof(int));
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&control.header), fds, fd_count * sizeof(int));
		message.msg_control = &control;
		message.msg_controllen = CMSG_SPACE(fd_count * sizeof(int));
	}
	return sys(sendmsg, socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

/** Does not wait. Descriptors that did not come are -1. @return The bytes received, or -errno. */
static inline long receive_with_fds(int socket, void *bytes, size_t size,
				    int fds_ret[static THREAD_EVENT_COUNT])
{
	union {
		struct cmsghdr header;
		char room[CMSG_LEN(THREAD_EVENT_COUNT * sizeof(int))];
	} control = { .room = { 0 } };
	struct iovec part = { bytes, size };
	struct msghdr message = { .msg_iov = &part,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control.room) };
	long received = sys(recvmsg, socket, &message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);
	for (size_t i = 0; i < THREAD_EVENT_COUNT; i++)
		fds_ret[i] = -1;
	if (received >= 0 && control.header.cmsg_type == SCM_RIGHTS)
		memcpy(fds_ret, CMSG_DATA(&control.header), control.header.cmsg_len - CMSG_LEN(0));
	return received;
}
