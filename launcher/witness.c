#include "launcher/witness.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "base/memory.h"
#include "launcher/descriptors.h"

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

/* Whoever signals lo2s-run by its name or options must not hit the witness as well. */
static void drop_our_name(char **own_words, char **program_words)
{
	prctl(PR_SET_NAME, "signal-witness");
	for (char **word = own_words; word < program_words; word++)
		memset(*word, ' ', strlen(*word));
}

struct child witness_fork(pid_t program, char **own_words, char **program_words)
{
	struct child witness = child_fork();
	if (witness.pid)
		return witness;
	drop_our_name(own_words, program_words);
	descriptors_keep_only(witness.socket, FIRST_FREE_FD);
	close(STDERR_FILENO);
	for (siginfo_t question; recv(FIRST_FREE_FD, &question, sizeof(question), 0) > 0;) {
		bool seen = receives(&question);
		send(FIRST_FREE_FD, &seen, sizeof(seen), MSG_NOSIGNAL);
	}
	kill(program, SIGKILL);
	_exit(EXIT_SUCCESS);
}

bool witness_saw(const struct child *witness, const siginfo_t *signal)
{
	if (send(witness->socket, signal, sizeof(*signal), MSG_NOSIGNAL) < 0)
		return false;
	bool seen = false;
	return child_receive(witness, &seen, sizeof(seen)) && seen;
}
