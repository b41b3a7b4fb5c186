#include "preload/runtime/register.h"

#include <poll.h>

#include "preload/runtime/environment.h"
#include "preload/runtime/writer.h"
#include "protocol/rank.h"
#include "protocol/sockets.h"

/** It is short, so that a writer that is known to be stuck costs next to nothing. */
#define FIRST_SLICE_NS (2 * NS_PER_MS)
/* A sender's buffer may be full before the stall flag's queue is, which then takes several. */
#define MAX_SENDERS 256
/** A writer that runs again empties the queue as quickly as it is filled. */
#define MAX_DATAGRAMS_PER_SENDER 1024

struct handshake {
	int connection;
	struct writer_timeout timeout;
	uint32_t slices;
};

/** Does not wait. @return 0, -EAGAIN or another -errno; -ECONNREFUSED without such a socket. */
static long connect_once(int fd, enum session_socket which)
{
	struct sockaddr_un address;
	socklen_t size = socket_abstract_address(library.session, which, &address);
	long result = sys(connect, fd, &address, size);
	if (result != -ECONNREFUSED)
		return result;
	size = socket_file_address(library.session, which, &address);
	result = sys(connect, fd, &address, size);
	return result == 0 || result == -EAGAIN ? result : -ECONNREFUSED;
}

static int open_socket(int type)
{
	return (int)sys(socket, AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK);
}

/** Whether a process has timed out since the writer last ran; see SOCKET_STALL_FLAG. */
static bool stall_flag_is_raised(void)
{
	struct pollfd queue = { .fd = open_socket(SOCK_DGRAM), .events = POLLOUT };
	if (queue.fd < 0)
		return false;
	bool is_full = false;
	if (connect_once(queue.fd, SOCKET_STALL_FLAG) == 0)
		is_full = sys(ppoll, &queue, 1, &(struct timespec){ 0 }) == 0;
	sys(close, queue.fd);
	return is_full;
}

/** Sends copies of a message without waiting. @return How many the writer's queue has taken. */
static size_t post(enum session_socket which, const void *message, size_t size, size_t copies)
{
	int fd = open_socket(which == SOCKET_STALL_FLAG ? SOCK_DGRAM : SOCK_SEQPACKET);
	if (fd < 0)
		return 0;
	size_t sent = 0;
	if (connect_once(fd, which) == 0) {
		while (sent < copies && send_with_fds(fd, message, size, NULL, 0) > 0)
			sent++;
	}
	sys(close, fd);
	return sent;
}

static void stall_flag_raise(void)
{
	for (size_t senders = 0; senders < MAX_SENDERS; senders++) {
		if (!post(SOCKET_STALL_FLAG, "", 1, MAX_DATAGRAMS_PER_SENDER))
			return;
	}
}

/** An abstract name can be taken by anyone once the writer has gone. */
static bool peer_is_trusted(int connection)
{
	struct ucred peer = { .uid = (uid_t)-1 };
	socklen_t size = sizeof(peer);
	sys(getsockopt, connection, SOL_SOCKET, SO_PEERCRED, &peer, &size);
	return peer.uid == 0 || peer.uid == sys(geteuid) || peer.uid == sys(getuid);
}

static struct timespec next_slice(const struct handshake *handshake)
{
	return timespec_from_ns(handshake->slices ? WAIT_SLICE_NS : FIRST_SLICE_NS);
}

/** Call it after a slice in which nothing came. */
static bool keep_waiting(struct handshake *handshake)
{
	if (stall_flag_is_raised())
		return false;
	handshake->slices++;
	handshake->timeout.idle_slices++;
	/* Progress is the drain thread's, and says nothing of the thread that is to reply. */
	if (handshake->slices < 8 * TIMEOUT_SLICES && writer_keep_waiting(&handshake->timeout))
		return true;
	stall_flag_raise();
	return false;
}

static long connect_with_timeout(struct handshake *handshake)
{
	if (!writer_keep_waiting(&handshake->timeout))
		return -ETIMEDOUT;
	do {
		long result = connect_once(handshake->connection, SOCKET_HANDSHAKES);
		if (result != -EAGAIN)
			return result;
		struct timespec slice = next_slice(handshake);
		sys(nanosleep, &slice);
	} while (keep_waiting(handshake));
	return -ETIMEDOUT;
}

static long receive_reply(struct handshake *handshake, struct register_reply *ret, int *shm_fd_ret)
{
	do {
		struct timespec slice = next_slice(handshake);
		struct pollfd reply = { .fd = handshake->connection, .events = POLLIN };
		if (sys(ppoll, &reply, 1, &slice) <= 0)
			continue;
		int fds[THREAD_EVENT_COUNT];
		long size = receive_with_fds(handshake->connection, ret, sizeof(*ret), fds);
		if (shm_fd_ret)
			*shm_fd_ret = fds[0];
		else if (fds[0] >= 0)
			sys(close, fds[0]);
		return size == sizeof(*ret) ? 0 : -ECONNREFUSED;
	} while (keep_waiting(handshake));
	return -ETIMEDOUT;
}

int register_with_writer(enum register_kind kind, const int *events,
			 struct register_reply *reply_ret, int *shm_fd_ret)
{
	struct handshake handshake = { .connection = open_socket(SOCK_SEQPACKET) };
	if (handshake.connection < 0)
		return handshake.connection;
	struct register_request request = { .version = HANDSHAKE_VERSION, .kind = kind };
	request.pid = (int32_t)sys(getpid);
	request.tid = (int32_t)sys(gettid);
	bool is_first = !library.shm;
	/* Later, another thread could be changing the environment. */
	if (is_first)
		request.rank = (uint32_t)(rank_from(environment_value) + 1);

	long result = connect_with_timeout(&handshake);
	if (!result && is_first && !peer_is_trusted(handshake.connection))
		result = -ECONNREFUSED;
	if (!result)
		result = send_with_fds(handshake.connection, &request, sizeof(request), events,
				       events ? THREAD_EVENT_COUNT : 0);
	if (result > 0)
		result = receive_reply(&handshake, reply_ret, shm_fd_ret);
	sys(close, handshake.connection);
	if (result == -ETIMEDOUT && is_first) {
		/* This request stays in the socket's queue until the writer runs again. */
		request.kind = REGISTER_GAVE_UP;
		post(SOCKET_HANDSHAKES, &request, sizeof(request), 1);
	}
	return result == -EPIPE ? -ECONNREFUSED : (int)result;
}
