/* lo2s-run: starts the writer and the program, and ends as the program did. */
#include <linux/perf_event.h>
#include <sys/wait.h>

#include "base/installation.h"
#include "collectors/options.h"
#include "launcher/program.h"
#include "launcher/signal_probe.h"
#include "launcher/supervise.h"

static char **prepend(const char *first, char **arguments)
{
	size_t count = 0;
	while (arguments[count])
		count++;
	char **all = xcalloc(count + 2, sizeof(*all));
	all[0] = (char *)first;
	memcpy(all + 1, arguments, count * sizeof(*all));
	return all;
}

/** Replaces this process with the writer, or exits after an error. */
__attribute__((noreturn)) static void writer_exec(const char *path, char **arguments)
{
	/* What the user preloads is meant for the program. */
	unsetenv("LD_PRELOAD");
	execv(path, prepend(path, arguments));
	exit_with_error("cannot run %s: %m; build or install lo2s again", path);
}

/**
 * The writer starts with all signals blocked, so that none sent to our process group ends it before
 * it has left the group.
 *
 * @param arguments Those of lo2s-run, without its name.
 */
static struct child writer_fork(const char *path, pid_t program, char **arguments)
{
	struct child writer = child_fork();
	if (writer.pid)
		return writer;
	descriptors_keep_only(writer.socket);
	arguments = prepend(xasprintf("%d", program), arguments);
	writer_exec(path, prepend(WRITER_LAUNCHED, arguments));
}

/** The first event on an idle machine waits for the kernel; this waits while the writer loads. */
static void wake_perf(void)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.size = PERF_ATTR_SIZE_VER0,
					.config = PERF_COUNT_SW_DUMMY,
					.disabled = 1,
					.exclude_kernel = 1 };
	long fd = sys(perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	sys(close, fd);
}

/** @return false if the writer has ended instead. The user has then been told why. */
static bool writer_await_ready(struct child *writer, struct writer_ready *ret)
{
	wake_perf();
	if (child_receive(writer, ret, sizeof(*ret)))
		return true;
	close(writer->socket);
	child_wait(writer);
	if (WIFSIGNALED(writer->wait_status))
		log_error("lo2s-writer ended by signal %d (%s) before the program was started; run "
			  "again with -v to see how far it gets",
			  WTERMSIG(writer->wait_status), strsignal(WTERMSIG(writer->wait_status)));
	return false;
}

/* Exits if it is missing. */
static char *installed_file(const char *relative_path, int needed_access)
{
	char *path = installed_path(relative_path);
	if (!path)
		exit_with_error("cannot find lo2s-run through /proc/self/exe: %m; mount /proc");
	if (access(path, needed_access))
		exit_with_error(
			"cannot use %s: %m; build lo2s again, and keep bin/ and lib/ side by side",
			path);
	return path;
}

/* From here on, signals wait for supervise(), which needs SIGCHLD even where it was ignored. */
static void hold_signals(struct program_setup *setup)
{
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &setup->signal_mask);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &setup->child_action);
}

/** @return Only after an error. */
static void record(const char *writer_path, char **argv)
{
	AUTO_FREE char *installed = installed_file(PRELOAD_PATH, R_OK);
	AUTO_FREE char *library = loadable_path(installed);
	if (!library)
		return;
	struct program_setup setup = { .arguments = run_options.arguments, .library = library };
	if (!options_identity(&setup.identity))
		return;
	if (rank_is_left_out(run_options.ranks, own_rank()))
		exit(program_run_untouched(&setup));
	descriptors_fill_standard();
	hold_signals(&setup);

	struct job job = { .wait_children = run_options.wait_children };
	job.program = program_fork(&setup);
	descriptors_keep_only(job.program.socket);
	job.program.socket = KEPT_SOCKET_FD;
	job.writer = writer_fork(writer_path, job.program.pid, argv + 1);
	/* After the program, so that the probe gets no signal that the program has missed. */
	job.probe = signal_probe_fork(job.program.pid, argv, run_options.arguments);

	if (writer_await_ready(&job.writer, &job.ready)) {
		program_release(&job.program, &job.ready);
		supervise(&job);
		exit_like(job.program.wait_status);
	}
	child_signal(&job.probe, SIGKILL);
	child_signal(&job.program, SIGKILL);
	child_wait(&job.probe);
	child_wait(&job.program);
}

int main(int argc, char **argv)
{
	if (!options_parse(argc, argv, option_groups))
		return EXIT_TRACER_ERROR;
	if (run_options.action == ACTION_DONE) {
		if (!fflush(stdout) && !ferror(stdout))
			return EXIT_SUCCESS;
		exit_with_error("cannot write to standard output: %m");
	}
	bool cpus_alone = run_options.all_cpus && !run_options.arguments[0];
	bool starts_program =
		run_options.action == ACTION_RECORD && !run_options.pid && !cpus_alone;
	if (starts_program && !run_options.arguments[0])
		exit_with_error(
			"no program to record; use lo2s-run PROGRAM [arguments], or see --help");
	AUTO_FREE char *writer_path = installed_file(WRITER_PATH, X_OK);
	if (!starts_program)
		writer_exec(writer_path, argv + 1);
	record(writer_path, argv);
	return EXIT_TRACER_ERROR;
}
