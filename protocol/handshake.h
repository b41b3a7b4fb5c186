/*
 * How a thread registers: it connects to the writer's SOCK_SEQPACKET socket (see sockets.h), sends
 * a request, receives the reply and closes the connection.
 */
#pragma once

#include <sys/socket.h>

#include "protocol/shm.h"

/** Raise it with any change to this file, sockets.h, shm.h, ring.h or the records. */
#define HANDSHAKE_VERSION 10

enum register_kind {
	REGISTER_PROCESS,   /**< The library was loaded. The reply carries the shm's descriptor. */
	REGISTER_THREAD,    /**< May carry the descriptors of the thread's events. */
	REGISTER_INHERITED, /**< Asks for events that the thread's children inherit. */
	REGISTER_GAVE_UP,   /**< REGISTER_PROCESS got no reply, so the process runs unrecorded. */
};

struct register_request {
	uint32_t version;
	uint32_t kind;
	int32_t pid, tid; /**< As the sender's PID namespace numbers them. */
	uint32_t rank;	  /**< Its MPI rank plus one, in the first request after an exec; or 0. */
};

enum event_mode {
	EVENT_MODE_UNKNOWN,
	EVENT_MODE_NONE,
	EVENT_MODE_DENIED,    /**< The writer may not open the thread's events; the thread may. */
	EVENT_MODE_OWN,	      /**< It has events and a buffer of its own. */
	EVENT_MODE_INHERITED, /**< It has an event for each CPU, and so will its children. */
};

struct register_reply {
	int32_t pid, tid; /**< As the writer's PID namespace numbers them. */
	uint32_t event_mode;
	uint32_t waits_at_exit; /**< It is the first process, and there is no launcher to wait. */
	int64_t clock_offset;	/**< For REGISTER_PROCESS. */
};

union fd_message {
	struct cmsghdr header;
	char room[CMSG_SPACE(THREAD_EVENT_COUNT * sizeof(int))];
};

/** @return The bytes sent, or -errno. */
static inline long send_with_fds(int socket, const void *bytes, size_t size, const int *fds,
				 size_t fd_count)
{
	union fd_message control = { .room = { 0 } };
	struct iovec part = { .iov_base = (void *)bytes, .iov_len = size };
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
	union fd_message control = { .room = { 0 } };
	struct iovec part = { .iov_base = bytes, .iov_len = size };
	struct msghdr message = { .msg_iov = &part,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = CMSG_LEN(THREAD_EVENT_COUNT * sizeof(int)) };
	long received = sys(recvmsg, socket, &message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);
	for (size_t i = 0; i < THREAD_EVENT_COUNT; i++)
		fds_ret[i] = -1;
	if (received >= 0 && control.header.cmsg_type == SCM_RIGHTS)
		memcpy(fds_ret, CMSG_DATA(&control.header), control.header.cmsg_len - CMSG_LEN(0));
	return received;
}
