/* lo2s-run: starts the writer and the program, and ends as the program did. */
#include <linux/perf_event.h>
#include <sys/wait.h>

#include "base/installation.h"
#include "collectors/options.h"
#include "launcher/job/job.h"
#include "launcher/program.h"
#include "launcher/search_path.h"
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
	AUTO_FREE char *file = run_options.job_folder ? find_rank_program(*setup.arguments) : NULL;
	setup.file = file;
	if (rank_is_left_out(run_options.ranks, own_rank()))
		exit(program_run_untouched(&setup));
	descriptors_fill_standard();
	enum launcher launcher = job_launcher(&setup);
	if (launcher != NO_LAUNCHER) {
		job_run(launcher, &setup, argv);
		return;
	}

	struct run run = { .wait_children = run_options.wait_children };
	run.program = program_fork(&setup);
	run.writer = writer_fork(writer_path, run.program.pid, argv + 1);
	/* After the program, so that the probe gets no signal that the program has missed. */
	run.probe = signal_probe_fork(run.program.pid, argv, run_options.arguments);

	if (writer_await_ready(&run.writer, &run.ready)) {
		program_release(&run.program, &run.ready);
		supervise(&run);
		exit_like(run.program.wait_status);
	}
	child_signal(&run.probe, SIGKILL);
	child_signal(&run.program, SIGKILL);
	child_wait(&run.probe);
	child_wait(&run.program);
}

/** The writer recovers all that is not a job's folder. @return The exit status. */
static int recover(const char *writer_path, char **argv)
{
	bool has_all_jobs = job_recover(run_options.arguments);
	if (!run_options.arguments[0])
		return has_all_jobs ? EXIT_SUCCESS : EXIT_TRACER_ERROR;
	if (has_all_jobs)
		writer_exec(writer_path, argv + 1);
	struct child writer = child_fork();
	if (!writer.pid)
		writer_exec(writer_path, argv + 1);
	child_wait(&writer);
	return EXIT_TRACER_ERROR;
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
	if (run_options.action == ACTION_RECOVER)
		return recover(writer_path, argv);
	if (!starts_program)
		writer_exec(writer_path, argv + 1);
	record(writer_path, argv);
	return EXIT_TRACER_ERROR;
}
