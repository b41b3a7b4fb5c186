#include "collectors/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/descriptors.h"
#include "base/installation.h"
#include "base/memory.h"

/** A process that hangs in a driver outlasts even SIGKILL. */
#define KILL_TIMEOUT_MS 1000

/** @param path_ret The caller frees it. @return As helper_check(). */
static char *locate(const char *program, char **path_ret)
{
	AUTO_FREE char *relative = xasprintf("bin/%s", program);
	*path_ret = installed_path(relative);
	if (!*path_ret)
		return xasprintf("cannot find %s: %m; mount /proc", program);
	if (access(*path_ret, X_OK))
		return xasprintf("cannot run %s: %m; install lo2s again", *path_ret);
	return NULL;
}

char *helper_check(const char *program)
{
	AUTO_FREE char *path = NULL;
	return locate(program, &path);
}

/** @return 0 or an errno. */
static int spawn(int *pid_ret, const char *path, char *const *arguments, int socket,
		 enum helper_output output)
{
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, socket, HELPER_SOCKET);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	if (output == HELPER_IS_SILENT)
		posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
	sigset_t none;
	sigemptyset(&none);
	posix_spawnattr_t attributes;
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
	int error = posix_spawn(pid_ret, path, &actions, &attributes, arguments, environ);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return error;
}

char *helper_start(struct helper *helper, char *const *arguments, enum helper_output output)
{
	*helper = (struct helper){ .socket = -1 };
	AUTO_FREE char *path = NULL;
	char *reason = locate(arguments[0], &path);
	if (reason)
		return reason;
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return xasprintf("cannot create a socket: %m; raise ulimit -Hn");
	/* If it stayed ignored, a dead helper would leave no status, and free its id. */
	signal(SIGCHLD, SIG_DFL);
	int pid, error = spawn(&pid, path, arguments, ends[1], output);
	close(ends[1]);
	if (!error) {
		*helper = (struct helper){ .pid = pid, .socket = ends[0] };
		return NULL;
	}
	close(ends[0]);
	return xasprintf("cannot run %s: %s; %s", path, strerror(error),
			 error == EAGAIN || error == ENOMEM ? "raise ulimit -Hu and -v"
							    : "install lo2s again");
}

bool helper_has_ended(const struct helper *helper)
{
	siginfo_t child = { 0 };
	return waitid(P_PID, (id_t)helper->pid, &child, WEXITED | WNOHANG | WNOWAIT) ||
	       child.si_pid;
}

int helper_end(struct helper *helper)
{
	int status = -1;
	if (!helper->pid)
		return status;
	kill(-helper->pid, SIGKILL);
	for (int ms = 0; ms < KILL_TIMEOUT_MS && !waitpid(helper->pid, &status, WNOHANG); ms++)
		usleep(1000);
	close(helper->socket);
	*helper = (struct helper){ .socket = -1 };
	return status;
}

bool helper_enter(void)
{
	struct ucred writer;
	if (getsockopt(HELPER_SOCKET, SOL_SOCKET, SO_PEERCRED, &writer,
		       &(socklen_t){ sizeof(writer) }))
		return false;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	close_descriptors_from(HELPER_SOCKET + 1);
	fcntl(HELPER_SOCKET, F_SETFD, FD_CLOEXEC);
	/* The writer may have died before the signal was asked for. */
	return getppid() == writer.pid;
}
