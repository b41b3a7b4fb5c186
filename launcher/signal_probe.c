#include "launcher/signal_probe.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "base/memory.h"

/* Batch systems signal a job's processes one after the other, so ours may come a little later. */
#define GRACE_MS 50

static bool receives(const siginfo_t *wanted)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, wanted->si_signo);
	const struct timespec grace = { .tv_nsec = GRACE_MS * NS_PER_MS };
	for (;;) {
		siginfo_t got;
		if (sigtimedwait(&set, &got, &grace) < 0) {
			if (errno != EINTR)
				return false;
		} else if (got.si_pid == wanted->si_pid) {
			return true;
		}
	}
}

/* Whoever signals lo2s-run by its name or options must not hit the probe as well. */
static void drop_our_name(char **own_arguments, char **program_arguments)
{
	prctl(PR_SET_NAME, "signal-witness");
	for (char **argument = own_arguments; argument < program_arguments; argument++)
		memset(*argument, ' ', strlen(*argument));
}

struct child signal_probe_fork(pid_t program, char **own_arguments, char **program_arguments)
{
	struct child probe = child_fork();
	if (probe.pid)
		return probe;
	drop_our_name(own_arguments, program_arguments);
	descriptors_keep_only(probe.socket);
	close(STDERR_FILENO);
	for (siginfo_t question; recv(KEPT_SOCKET_FD, &question, sizeof(question), 0) > 0;) {
		bool seen = receives(&question);
		send(KEPT_SOCKET_FD, &seen, sizeof(seen), MSG_NOSIGNAL);
	}
	kill(program, SIGKILL);
	_exit(EXIT_SUCCESS);
}

bool signal_probe_saw(const struct child *probe, const siginfo_t *signal)
{
	if (send(probe->socket, signal, sizeof(*signal), MSG_NOSIGNAL) < 0)
		return false;
	bool seen = false;
	return child_receive(probe, &seen, sizeof(seen)) && seen;
}
