/* lo2s-writer: the one helper process of a run. See protocol/launch.h for how it is started. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>

#include "base/log.h"
#include "base/procfs.h"
#include "collectors/events/list.h"
#include "collectors/tracefs/tracefs.h"
#include "collectors/x86_adapt/knobs.h"
#include "writer/convert/convert.h"
#include "writer/main/check.h"
#include "writer/main/session.h"

/** The program's limits and pinning were meant for the program. */
static void use_what_is_allowed(void)
{
	static const __rlimit_resource_t resources[] = { RLIMIT_NOFILE, RLIMIT_MEMLOCK, RLIMIT_AS,
							 RLIMIT_DATA,	RLIMIT_FSIZE,	RLIMIT_CPU,
							 RLIMIT_NPROC };
	for (size_t i = 0; i < COUNT_OF(resources); i++) {
		struct rlimit limit;
		if (getrlimit(resources[i], &limit) == 0)
			setrlimit(resources[i], &(struct rlimit){ limit.rlim_max, limit.rlim_max });
	}
	/* The kernel cuts this down to the job's cpuset. */
	unsigned char every_cpu[MAX_CPUS / 8];
	memset(every_cpu, 0xff, sizeof(every_cpu));
	sched_setaffinity(0, sizeof(every_cpu), (cpu_set_t *)every_cpu);
}

/** Keeps standard error and the control socket, and leaves the program's process group. */
static void detach(void)
{
	setsid();
	closefrom(WRITER_CONTROL_FD + 1);
	int null = open("/dev/null", O_RDWR);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		if (fd != STDERR_FILENO || fcntl(fd, F_GETFD) < 0)
			dup2(null, fd);
	}
	if (null > STDERR_FILENO)
		close(null);
}

static int act(struct options *options, enum session_mode mode, int first_pid)
{
	if (options->action == ACTION_CHECK) {
		check_print(options);
		return EXIT_SUCCESS;
	}
	if (options->action == ACTION_LIST_EVENTS || options->action == ACTION_LIST_TRACEPOINTS) {
		if (options->action == ACTION_LIST_EVENTS)
			event_print_list();
		else if (!tracefs_print_list())
			return EXIT_TRACER_ERROR;
		if (!fflush(stdout) && !ferror(stdout))
			return EXIT_SUCCESS;
		log_error("cannot write to standard output: %m");
		return EXIT_TRACER_ERROR;
	}
	if (options->action == ACTION_LIST_KNOBS)
		return knobs_print_list() ? EXIT_SUCCESS : EXIT_TRACER_ERROR;
	if (options->action == ACTION_RECOVER) {
		bool all = true;
		for (char **folder = options->arguments; *folder; folder++)
			all = recover(*folder, options->dwarf) && all;
		return all ? EXIT_SUCCESS : EXIT_TRACER_ERROR;
	}
	if (options->action == ACTION_DONE)
		return EXIT_SUCCESS;
	if (mode == MODE_ATTACHED && !options->pid && !options->collectors.all_cpus) {
		log_error("lo2s-writer is started by lo2s-run; use that");
		return EXIT_TRACER_ERROR;
	}
	if (mode == MODE_PRELOADED && (options->pid || options->drop_root || options->as_user)) {
		log_error(
			"LO2S_PID, LO2S_DROP_ROOT and LO2S_AS_USER need lo2s-run; use it, or unset "
			"them");
		return EXIT_TRACER_ERROR;
	}
	/* Those that end a recording are read from a descriptor; no other may cost the trace. */
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	if (mode == MODE_ATTACHED)
		first_pid = options->pid;
	options->program_pid = options->collectors.all_cpus ? 0 : first_pid;
	return session_run(options, mode, first_pid);
}

int main(int argc, char **argv)
{
	enum session_mode mode = MODE_ATTACHED;
	if (argc > 2 && strcmp(argv[1], WRITER_LAUNCHED) == 0)
		mode = MODE_LAUNCHED;
	else if (argc > 2 && strcmp(argv[1], WRITER_PRELOADED) == 0)
		mode = MODE_PRELOADED;
	int first_pid = 0;
	char **arguments = argv + (argc > 0);
	if (mode != MODE_ATTACHED) {
		detach();
		first_pid = (int)strtol(argv[2], NULL, 10);
		arguments += 2;
	}
	/* A full disk or a closed pipe is then an error that can be reported. */
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
	use_what_is_allowed();

	struct options options;
	int status = options_parse(arguments, &options) ? act(&options, mode, first_pid)
							: EXIT_TRACER_ERROR;
	options_free(&options);
	return status;
}
