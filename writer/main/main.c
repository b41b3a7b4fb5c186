/* lo2s-writer: the one helper process of a run. See protocol/launch.h for how it is started. */
#include <fcntl.h>
#include <malloc.h>
#include <sched.h>
#include <signal.h>

#include "base/descriptors.h"
#include "base/log.h"
#include "base/procfs.h"
#include "collectors/options.h"
#include "otf2/rank_folders.h"
#include "protocol/launch.h"
#include "writer/convert/convert.h"
#include "writer/main/record.h"

/** The program's limits and pinning were meant for the program. */
static void use_what_is_allowed(void)
{
	static const __rlimit_resource_t resources[] = { RLIMIT_NOFILE, RLIMIT_MEMLOCK, RLIMIT_AS,
							 RLIMIT_DATA,	RLIMIT_FSIZE,	RLIMIT_CPU,
							 RLIMIT_NPROC };
	for (size_t i = 0; i < COUNT_OF(resources); i++) {
		rlim_t most = resource_limit(resources[i]).rlim_max;
		setrlimit(resources[i], &(struct rlimit){ most, most });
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
	close_descriptors_from(WRITER_CONTROL_FD + 1);
	int null = open("/dev/null", O_RDWR);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		if (fd != STDERR_FILENO || fcntl(fd, F_GETFD) < 0)
			dup2(null, fd);
	}
	if (null > STDERR_FILENO)
		close(null);
}

static void print_row(const char *subject, const char *remedy)
{
	printf("%-4s%-30s%s\n", remedy ? "no" : "yes", subject, remedy ? remedy : "");
}

/** What this machine and this user can record. */
static void print_check(void)
{
	print_row("file I/O", NULL);
	print_row("OpenMP through OMPT",
		  HAVE_OMPT ? NULL : "install libomp-dev, then build lo2s again");
	for (const struct collector *const *each = collector_table; *each; each++)
		if ((*each)->check)
			(*each)->check(print_row);
}

static bool print_list(const char *option)
{
	for (const struct collector *const *each = collector_table; *each; each++) {
		const struct collector *collector = *each;
		if (!collector->list_option || strcmp(collector->list_option, option) != 0)
			continue;
		if (!collector->print_list())
			return false;
	}
	if (!fflush(stdout) && !ferror(stdout))
		return true;
	return log_fail("cannot write to standard output: %m");
}

static bool recover_folder(const char *folder)
{
	AUTO_STRINGS string_list ranks = list_rank_folders(folder);
	if (!ranks.count)
		return recover(folder, run_options.dwarf);
	bool all = true;
	array_for_each (rank, &ranks)
		if (!recover(*rank, run_options.dwarf))
			all = false;
	return all;
}

static bool recover_all(void)
{
	bool all = true;
	for (char **folder = run_options.arguments; *folder; folder++)
		if (!recover_folder(*folder))
			all = false;
	return all;
}

static bool start_run(enum run_mode mode, int first_pid)
{
	if (mode == MODE_ATTACHED && !run_options.pid && !run_options.all_cpus)
		return log_fail("lo2s-writer is started by lo2s-run; use that");
	if (mode == MODE_PRELOADED &&
	    (run_options.pid || run_options.drop_root || run_options.as_user))
		return log_fail("LO2S_PID, LO2S_DROP_ROOT and LO2S_AS_USER need lo2s-run; use it, "
				"or unset them");
	/* Those that end a recording are read from a descriptor; no other may cost the trace. */
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	return record(mode, mode == MODE_ATTACHED ? run_options.pid : first_pid);
}

static bool act(enum run_mode mode, int first_pid)
{
	if (run_options.action == ACTION_RECORD)
		return start_run(mode, first_pid);
	if (run_options.action == ACTION_RECOVER)
		return recover_all();
	if (run_options.action == ACTION_LIST)
		return print_list(run_options.action_name);
	if (run_options.action == ACTION_CHECK)
		print_check();
	return true;
}

/** Or malloc would give each batch of samples back to the kernel, and fault the next one in. */
static void keep_freed_memory(void)
{
	mallopt(M_MMAP_THRESHOLD, BATCH_BYTES);
	mallopt(M_TRIM_THRESHOLD, 8 * BATCH_BYTES);
}

int main(int argc, char **argv)
{
	enum run_mode mode = MODE_ATTACHED;
	if (argc > 2 && strcmp(argv[1], WRITER_LAUNCHED) == 0)
		mode = MODE_LAUNCHED;
	else if (argc > 2 && strcmp(argv[1], WRITER_PRELOADED) == 0)
		mode = MODE_PRELOADED;
	int first_pid = 0;
	if (mode != MODE_ATTACHED) {
		detach();
		first_pid = (int)strtol(argv[2], NULL, 10);
		argc -= 2;
		argv += 2;
	}
	/* A full disk or a closed pipe is then an error that can be reported. */
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
	use_what_is_allowed();
	keep_freed_memory();

	if (!options_parse(argc, argv, option_groups))
		return EXIT_TRACER_ERROR;
	return act(mode, first_pid) ? EXIT_SUCCESS : EXIT_TRACER_ERROR;
}
