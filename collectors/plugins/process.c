#include "collectors/plugins/process.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "common/memory.h"

/** A process that hangs in a driver outlasts even SIGKILL. */
#define DEATH_PATIENCE_MS 1000

static char *host_path(void)
{
	AUTO_FREE char *own = realpath("/proc/self/exe", NULL);
	int folder = own ? (int)(strrchr(own, '/') - own) : 0;
	return xasprintf("%.*s/" HOST_PROGRAM, folder, own ? own : "");
}

char *plugin_host_obstacle(void)
{
	AUTO_FREE char *path = host_path();
	return access(path, X_OK) ? xasprintf("cannot run %s: %m; install lo2s again", path) : NULL;
}

/** @return 0 or an errno. */
static int spawn(int *pid_ret, char **arguments, int socket)
{
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, socket, HOST_SOCKET);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
	sigset_t none;
	sigemptyset(&none);
	posix_spawnattr_t attributes;
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
	int error = posix_spawn(pid_ret, arguments[0], &actions, &attributes, arguments, environ);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return error;
}

char *plugin_process_start(struct plugin_process *process, char *name,
			   const struct option_list *events, const struct host_setup *setup)
{
	*process = (struct plugin_process){ .socket = -1 };
	char *obstacle = plugin_host_obstacle();
	if (obstacle)
		return obstacle;
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return xasprintf("cannot create a socket: %m; raise ulimit -Hn");
	send(ends[0], setup, sizeof(*setup), MSG_NOSIGNAL);
	AUTO_FREE char *path = host_path();
	AUTO_FREE char **arguments = xcalloc(events->count + 3, sizeof(*arguments));
	arguments[0] = path;
	arguments[1] = name;
	memcpy(arguments + 2, events->items, events->count * sizeof(*arguments));
	/* If it were ignored, as it may be by inheritance, the process would leave no status. */
	signal(SIGCHLD, SIG_DFL);
	int pid, error = spawn(&pid, arguments, ends[1]);
	close(ends[1]);
	if (!error) {
		*process = (struct plugin_process){ pid, ends[0] };
		return NULL;
	}
	close(ends[0]);
	return xasprintf("cannot start its process: %s; raise ulimit -Hu", strerror(error));
}

bool plugin_process_has_ended(const struct plugin_process *process)
{
	siginfo_t child = { 0 };
	return waitid(P_PID, (id_t)process->pid, &child, WEXITED | WNOHANG | WNOWAIT) ||
	       child.si_pid;
}

int plugin_process_end(struct plugin_process *process)
{
	int status = -1;
	if (!process->pid)
		return status;
	kill(-process->pid, SIGKILL);
	for (int ms = 0; ms < DEATH_PATIENCE_MS && !waitpid(process->pid, &status, WNOHANG); ms++)
		usleep(1000);
	close(process->socket);
	*process = (struct plugin_process){ .socket = -1 };
	return status;
}
