#include "collectors/nec/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "common/installation.h"
#include "common/memory.h"

#define ANSWER_PATIENCE_S 10
/** A process that hangs in a driver outlasts even SIGKILL. */
#define DEATH_PATIENCE_MS 1000

/** @return 0 or an errno. */
static int spawn(int *pid_ret, char *path, int socket)
{
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
	/* The library prints, and the writer's streams are the program's. */
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
	posix_spawnattr_t attributes;
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
	int error = posix_spawn(pid_ret, path, &actions, &attributes, (char *[]){ path, NULL },
				environ);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return error;
}

static bool receive(const struct reader *reader, void *message, size_t size)
{
	ssize_t received;
	do
		received = recv(reader->socket, message, size, 0);
	while (received < 0 && errno == EINTR);
	return received == (ssize_t)size;
}

char *reader_start(struct reader *reader, struct survey *ret)
{
	*reader = (struct reader){ 0 };
	int ends[2];
	AUTO_FREE char *path = installed_path("bin/" READER_PROGRAM);
	if (!path || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return xasprintf("cannot start " READER_PROGRAM ": %m; raise ulimit -Hn");
	int pid, error = spawn(&pid, path, ends[1]);
	close(ends[1]);
	if (error) {
		close(ends[0]);
		return xasprintf("cannot run %s: %s; %s", path, strerror(error),
				 error == EAGAIN ? "raise ulimit -Hu" : "install lo2s again");
	}
	*reader = (struct reader){ pid, ends[0] };
	setsockopt(reader->socket, SOL_SOCKET, SO_RCVTIMEO,
		   &(struct timeval){ ANSWER_PATIENCE_S, 0 }, sizeof(struct timeval));
	bool has_answered = receive(reader, ret, sizeof(*ret));
	if (has_answered && !*ret->obstacle)
		return NULL;
	reader_stop(reader);
	return xstrdup(has_answered ? ret->obstacle
				    : "libveosinfo crashes or hangs; see vecmd state get");
}

bool reader_ask(struct reader *reader, struct request request, struct reply *ret)
{
	if (send(reader->socket, &request, sizeof(request), MSG_NOSIGNAL) == sizeof(request) &&
	    receive(reader, ret, sizeof(*ret)))
		return true;
	reader_stop(reader);
	return false;
}

void reader_stop(struct reader *reader)
{
	if (!reader->pid)
		return;
	/* If SIGCHLD is ignored, the id of one that has died may be another's by now. */
	for (int ms = 0; ms < DEATH_PATIENCE_MS && !waitpid(reader->pid, NULL, WNOHANG); ms++) {
		kill(reader->pid, SIGKILL);
		usleep(1000);
	}
	close(reader->socket);
	*reader = (struct reader){ 0 };
}
