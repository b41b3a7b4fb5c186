/* lo2s-run: starts the writer and the program, and ends as the program did. */
#include "base/installation.h"
#include "base/log.h"
#include "launcher/child.h"
#include "launcher/program.h"
#include "launcher/signal_probe.h"
#include "launcher/supervise.h"
#include "launcher/writer.h"
#include "options/options.h"

/* Exits if it is missing. */
static char *installed_file(const char *relative_path, int needed_access)
{
	char *path = installed_path(relative_path);
	if (!path) {
		log_error("cannot find lo2s-run through /proc/self/exe: %m; mount /proc");
		exit(EXIT_TRACER_ERROR);
	}
	if (access(path, needed_access)) {
		log_error(
			"cannot use %s: %m; build lo2s again, and keep bin/ and lib/ side by side",
			path);
		exit(EXIT_TRACER_ERROR);
	}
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
static void record(const struct options *options, const char *writer_path, char **argv)
{
	AUTO_FREE char *installed = installed_file(PRELOAD_PATH, R_OK);
	AUTO_FREE char *library = loadable_path(installed);
	if (!library)
		return;
	struct program_setup setup = { .arguments = options->arguments, .library = library };
	if (!options_identity(options, &setup.identity))
		return;
	if (rank_is_left_out(options->ranks, own_rank()))
		exit(program_run_untouched(&setup));
	descriptors_fill_standard();
	hold_signals(&setup);

	struct job job = { .wait_children = options->wait_children };
	job.program = program_fork(&setup);
	descriptors_keep_only(job.program.socket);
	job.program.socket = KEPT_SOCKET_FD;
	job.writer = writer_fork(writer_path, job.program.pid, argv + 1);
	/* After the program, so that the probe gets no signal that the program has missed. */
	job.probe = signal_probe_fork(job.program.pid, argv, options->arguments);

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

static int run(const struct options *options, char **argv)
{
	if (options->action == ACTION_DONE) {
		if (!fflush(stdout) && !ferror(stdout))
			return EXIT_SUCCESS;
		log_error("cannot write to standard output: %m");
		return EXIT_TRACER_ERROR;
	}
	bool cpus_alone = options->all_cpus && !options->arguments[0];
	bool starts_program = options->action == ACTION_RECORD && !options->pid && !cpus_alone;
	if (starts_program && !options->arguments[0]) {
		log_error("no program to record; use lo2s-run PROGRAM [arguments], or see --help");
		return EXIT_TRACER_ERROR;
	}
	AUTO_FREE char *writer_path = installed_file(WRITER_PATH, X_OK);
	if (!starts_program)
		writer_exec(writer_path, argv + 1);
	record(options, writer_path, argv);
	return EXIT_TRACER_ERROR;
}

int main(int argc, char **argv)
{
	if (!options_parse(argc, argv))
		return EXIT_TRACER_ERROR;
	return run(&run_options, argv);
}
