#include "launcher/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/descriptors.h"
#include "base/memory.h"

#define ANSWER_TIMEOUT_MS 1000

struct child child_fork(void)
{
	/* Children that are already waiting end when they see their socket close. */
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		exit_with_error(
			"cannot create a socket: %m; check the limit on open files (ulimit -n)");
	pid_t pid = fork();
	if (pid < 0)
		exit_with_error(
			"cannot create a process: %m; check the limit on processes (ulimit -u)");
	close(ends[pid ? 1 : 0]);
	return (struct child){ .pid = pid, .socket = ends[pid ? 0 : 1] };
}

void child_signal(const struct child *child, int number)
{
	if (!child->ended)
		kill(child->pid, number);
}

bool child_receive(const struct child *child, void *ret, size_t size)
{
	/* SIGSTOP may have gone to the whole job, and SIGCONT only to lo2s-run. */
	struct pollfd answer = { .fd = child->socket, .events = POLLIN };
	while (!poll(&answer, 1, ANSWER_TIMEOUT_MS))
		child_signal(child, SIGCONT);
	return recv(child->socket, ret, size, 0) == (ssize_t)size;
}

void child_wait(struct child *child)
{
	if (!child->ended)
		TEMP_FAILURE_RETRY(waitpid(child->pid, &child->wait_status, 0));
	child->ended = true;
}

void descriptors_fill_standard(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR | O_CLOEXEC) < 0)
			return;
}

void descriptors_keep_only(int socket)
{
	dup2(socket, KEPT_SOCKET_FD);
	close_descriptors_from(KEPT_SOCKET_FD + 1);
	fcntl(KEPT_SOCKET_FD, F_SETFD, 0);
	fcntl(STDERR_FILENO, F_SETFD, 0);
	AUTO_CLOSE int null = open("/dev/null", O_RDWR);
	if (null < 0)
		return;
	dup2(null, STDIN_FILENO);
	dup2(null, STDOUT_FILENO);
}
