#include "launcher/supervise.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "launcher/program.h"
#include "launcher/signal_probe.h"

static uint64_t nanoseconds(struct timeval time)
{
	return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * NS_PER_US;
}

/* Other children are reaped too: a container's first process inherits every orphan. */
static void collect_states(struct run *run)
{
	struct child *children[] = { &run->program, &run->writer, &run->probe };
	int status;
	struct rusage usage;
	for (pid_t pid; (pid = wait4(-1, &status, WNOHANG | WUNTRACED | WCONTINUED, &usage)) > 0;) {
		for (size_t i = 0; i < COUNT_OF(children); i++) {
			struct child *child = children[i];
			if (child->pid != pid || child->ended)
				continue;
			child->stopped = WIFSTOPPED(status);
			child->ended = WIFEXITED(status) || WIFSIGNALED(status);
			child->wait_status = status;
			child->cpu_time = nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime);
		}
	}
}

static bool is_stop_signal(int number)
{
	return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

static bool continue_is_pending(void)
{
	sigset_t pending;
	return !sigpending(&pending) && sigismember(&pending, SIGCONT);
}

static void pass_on(const struct run *run, const siginfo_t *signal)
{
	pid_t program = run->program.pid;
	if (signal_probe_saw(&run->probe, signal)) {
		/* In our place as the leader, a program that makes its own group would stay in. */
		if (getpgrp() == getpid() && getpgid(program) == program)
			killpg(program, signal->si_signo);
	} else if (is_stop_signal(signal->si_signo) && continue_is_pending()) {
		/* The SIGCONT has cancelled this stop, and may have erased the probe's copy. */
	} else if (signal->si_code == SI_QUEUE) {
		sigqueue(program, signal->si_signo, signal->si_value);
	} else {
		kill(program, signal->si_signo);
	}
}

static void take_default_action(int number)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, number);
	signal(number, SIG_DFL);
	kill(getpid(), number);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
	sigprocmask(SIG_BLOCK, &set, NULL);
}

static void handle(struct run *run, const siginfo_t *signal)
{
	int number = signal->si_signo;
	if (is_stop_signal(number))
		run->stop_request = number;
	else if (number == SIGCONT)
		run->stop_request = 0;

	if (!run->program.ended)
		pass_on(run, signal);
	else if (run->wait_children && (number == SIGINT || number == SIGTERM))
		child_signal(&run->writer, number);
	else if (is_stop_signal(number))
		take_default_action(number);
}

/*
 * The shell must get the terminal back only when the program has stopped, which it may do late or
 * never. A stop aimed at the program alone is not followed, as its SIGCONT would miss us.
 */
static void follow_stop(struct run *run)
{
	if (!run->stop_request || !run->program.stopped)
		return;
	if (!continue_is_pending())
		take_default_action(run->stop_request);
	run->stop_request = 0;
}

/* At once: the user may not want a long job to go on unrecorded. */
static void report_dead_writer(const struct run *run)
{
	int status = run->writer.wait_status;
	if (WIFSIGNALED(status) && run_options.job_folder)
		log_warning(
			"rank %d: lo2s-writer ended by signal %d (%s), so the rest of this rank "
			"is not recorded",
			own_rank(), WTERMSIG(status), strsignal(WTERMSIG(status)));
	else if (WIFSIGNALED(status))
		log_error("lo2s-writer ended by signal %d (%s); save what it has recorded with: "
			  "lo2s-run --recover %s",
			  WTERMSIG(status), strsignal(WTERMSIG(status)), run->ready.folder);
}

static void await_event(struct run *run)
{
	sigset_t all;
	sigfillset(&all);
	siginfo_t signal;
	if (sigwaitinfo(&all, &signal) > 0 && signal.si_signo != SIGCHLD)
		handle(run, &signal);
	bool had_writer = !run->writer.ended;
	collect_states(run);
	if (had_writer && run->writer.ended)
		report_dead_writer(run);
	follow_stop(run);
}

void supervise(struct run *run)
{
	while (!run->program.ended)
		await_event(run);
	child_signal(&run->probe, SIGKILL);

	struct program_end end = { .wait_status = run->program.wait_status,
				   .started = program_started(&run->program),
				   .cpu_time = run->program.cpu_time };
	if (!run->writer.ended)
		send(run->writer.socket, &end, sizeof(end), MSG_NOSIGNAL);
	while (!run->writer.ended) {
		if (run->writer.stopped)
			child_signal(&run->writer, SIGCONT);
		await_event(run);
	}
	child_wait(&run->probe);
}

void exit_like(int wait_status)
{
	if (!WIFSIGNALED(wait_status))
		exit(WEXITSTATUS(wait_status));
	/* A core of ours could overwrite the program's. */
	prctl(PR_SET_DUMPABLE, 0);
	take_default_action(WTERMSIG(wait_status));
	/* A container's first process cannot signal itself. */
	exit(128 + WTERMSIG(wait_status));
}
