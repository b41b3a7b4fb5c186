#include "launcher/job/job.h"

#include "base/folders.h"
#include "base/installation.h"
#include "launcher/job/command.h"
#include "launcher/job/finish.h"
#include "launcher/signal_probe.h"
#include "launcher/supervise.h"
#include "options/rank_settings.h"

#define OWN_PATH "bin/lo2s-run"
#define AS_ONE_PROGRAM "only this node is recorded, with the launcher, as "

enum launcher job_launcher(const struct program_setup *setup)
{
	const char *program = setup->arguments[0];
	enum launcher launcher = run_options.job_folder ? NO_LAUNCHER : recognise_launcher(program);
	if (launcher == NO_LAUNCHER)
		return NO_LAUNCHER;
	if (setup->identity.change)
		log_warning(AS_ONE_PROGRAM "the ranks would not have root's rights; leave out -u "
					   "and -U to record every node");
	else if (launcher == UNKNOWN_LAUNCHER)
		log_warning(AS_ONE_PROGRAM
			    "'%s' is not Open MPI's, Hydra or srun; to record every "
			    "node, use: %s [options] lo2s-run -o 'run/r{RANK}' PROGRAM",
			    program, program);
	else
		return launcher;
	return NO_LAUNCHER;
}

static bool build_command(enum launcher launcher, const struct job_folder *folder, char **argv,
			  string_list *ret)
{
	AUTO_FREE char *installed = installed_path(OWN_PATH);
	AUTO_FREE char *absolute = realpath(folder->unmerged, NULL);
	if (!installed || !absolute)
		return log_fail("cannot find '%s': %m; run the command again",
				installed ? folder->unmerged : OWN_PATH);
	AUTO_FREE char *own_path = loadable_path(installed);
	AUTO_FREE char *settings = rank_settings_pack(absolute, argv + 1, run_options.arguments);
	struct job_command command = { launcher, own_path, settings, absolute };
	return own_path && job_command_build(&command, run_options.arguments, ret);
}

static void finish(struct job_folder *folder, const char *wanted_name)
{
	AUTO_FREE char *wanted = without_final_slashes(wanted_name);
	if (strcmp(wanted, folder->name))
		log_info("'%s' exists already, so the trace is named '%s'", wanted, folder->name);
	bool is_written = run_options.convert ? job_finish(folder) : job_leave_spooled(folder);
	AUTO_FREE char *absolute = realpath(folder->name, NULL);
	if (is_written && absolute && run_options.output_link)
		link_to_folder(absolute, run_options.output_link);
}

void job_run(enum launcher launcher, struct program_setup *setup, char **argv)
{
	AUTO_FREE char *name = options_trace_name(&run_options, getpid());
	struct job_folder folder;
	if (!name || !job_folder_create(&folder, name, run_options.ranks))
		return;
	AUTO_STRINGS string_list command = { 0 };
	if (!build_command(launcher, &folder, argv, &command)) {
		job_folder_discard(&folder);
		job_folder_close(&folder);
		return;
	}
	setup->arguments = command.items;
	setup->library = NULL;
	struct run run = { .program = program_fork(setup), .writer.ended = true };
	run.probe = signal_probe_fork(run.program.pid, argv, run_options.arguments);
	job_folder_lock(&folder);
	program_release(&run.program, &run.ready);
	supervise(&run);
	/* Signals stay blocked, as a batch system's SIGTERM announces the time that is left. */
	if (program_started(&run.program))
		finish(&folder, name);
	else
		job_folder_discard(&folder);
	exit_like(run.program.wait_status);
}

bool job_recover(char **folders)
{
	/* Where it is ignored, a child leaves no status. */
	signal(SIGCHLD, SIG_DFL);
	bool all = true;
	char **others = folders;
	for (; *folders; folders++) {
		struct job_folder folder;
		if (!job_folder_open(&folder, *folders)) {
			*others++ = *folders;
			continue;
		}
		if (!job_folder_lock(&folder) || !job_finish(&folder))
			all = false;
		job_folder_close(&folder);
	}
	*others = NULL;
	return all;
}
