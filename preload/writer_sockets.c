#include "preload/writer_sockets.h"

#include <poll.h>

/* A sender's buffer may be full before the writer's queue is, which then takes several. */
#define MAX_SENDERS 256
/** A writer that runs again empties the queue as quickly as it is filled. */
#define MAX_DATAGRAMS_PER_SENDER 1024

long writer_connect(int fd, const char *session, enum session_socket which)
{
	struct sockaddr_un address;
	socklen_t size = socket_abstract_address(session, which, &address);
	long result = sys(connect, fd, &address, size);
	if (result != -ECONNREFUSED)
		return result;
	size = socket_file_address(session, which, &address);
	result = sys(connect, fd, &address, size);
	return result == 0 || result == -EAGAIN ? result : -ECONNREFUSED;
}

/** @return A descriptor, or -1. */
static int open_flag(const char *session)
{
	int fd = (int)sys(socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK);
	if (fd < 0)
		return -1;
	if (writer_connect(fd, session, SOCKET_STALL_FLAG) == 0)
		return fd;
	sys(close, fd);
	return -1;
}

static bool queue_is_full(int fd)
{
	struct pollfd room = { fd, POLLOUT, 0 };
	return sys(ppoll, &room, 1, &(struct timespec){ 0 }) == 0;
}

bool stall_flag_is_raised(const char *session)
{
	int fd = open_flag(session);
	if (fd < 0)
		return false;
	bool is_raised = queue_is_full(fd);
	sys(close, fd);
	return is_raised;
}

/** @return Whether the queue took anything. */
static bool fill_queue(const char *session)
{
	int fd = open_flag(session);
	if (fd < 0)
		return false;
	size_t sent = 0;
	while (sent < MAX_DATAGRAMS_PER_SENDER && send_with_fds(fd, "", 1, NULL, 0) == 1)
		sent++;
	sys(close, fd);
	return sent;
}

void stall_flag_raise(const char *session)
{
	for (size_t senders = 0; senders < MAX_SENDERS; senders++) {
		if (!fill_queue(session))
			return;
	}
}
