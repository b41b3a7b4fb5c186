#include "report/merged_input.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "base/installation.h"
#include "base/log.h"
#include "base/shell_word.h"
#include "otf2/files.h"
#include "otf2/reader.h"
#include "protocol/launch.h"
#include "report/scratch_folder.h"

static struct scratch_folder scratch;

static bool merge(const char *input, const char *output)
{
	AUTO_FREE char *program = installed_path(MERGE_PATH);
	if (!program)
		return log_fail("cannot find lo2s-report through /proc/self/exe: %m; mount /proc");
	const char *arguments[] = { program, "--serial", "-q", "-o", output, "--", input, NULL };
	/* Where it is ignored, a child leaves no status. */
	signal(SIGCHLD, SIG_DFL);
	pid_t pid;
	errno = posix_spawn(&pid, program, NULL, NULL, (char **)arguments, environ);
	if (errno)
		return log_fail("cannot run %s: %m; build or install lo2s again", program);
	int status = -1;
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	if (!status)
		return true;
	AUTO_FREE char *word = shell_word(input);
	return log_fail("cannot merge the traces in '%s' for the report; if room is lacking, set "
			"TMPDIR, or merge them with: lo2s-merge -o OUT %s",
			input, word);
}

struct trace *open_input(const char *path)
{
	AUTO_STRINGS string_list ranks = { 0 };
	if (!find_rank_traces(path, &ranks))
		return NULL;
	if (!ranks.count)
		return trace_open(path);
	if (!scratch.path && !scratch_folder_create(&scratch))
		return NULL;
	static int merges;
	AUTO_FREE char *output = xasprintf("%s/%d", scratch.path, ++merges);
	return merge(path, output) ? trace_open(output) : NULL;
}

void remove_merged_inputs(void)
{
	if (scratch.path)
		scratch_folder_remove(&scratch);
}
