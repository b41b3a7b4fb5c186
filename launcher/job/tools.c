#include "launcher/job/tools.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>

#include "base/folders.h"
#include "base/installation.h"
#include "launcher/child.h"
#include "launcher/job/messages.h"
#include "options/options.h"
#include "protocol/spool_format.h"

/** Each conversion has threads of its own, and a login node is shared. */
#define MAX_RECOVERIES 8

typedef ARRAY(const char *) word_list;

/**
 * @param words Ends with NULL. The first is a path in the installation.
 * @param errors The descriptor for its standard error, or -1 for ours.
 */
static struct child start_tool(const struct job_folder *folder, const char **words, int errors)
{
	struct child tool = child_fork();
	close(tool.socket);
	if (tool.pid)
		return tool;
	/* Should it outlive us, the next --recover waits for it. */
	fcntl(folder->lock, F_SETFD, 0);
	if (errors >= 0)
		dup2(errors, STDERR_FILENO);
	unsetenv("LD_PRELOAD");
	const char *name = words[0];
	words[0] = installed_path(name);
	if (words[0])
		execv(words[0], (char **)words);
	exit_with_error("cannot run %s: %m; build or install lo2s again", name);
}

static bool await_tool(struct child *tool, const char *name)
{
	child_wait(tool);
	if (WIFSIGNALED(tool->wait_status))
		log_error("%s ended by signal %d (%s)", name, WTERMSIG(tool->wait_status),
			  strsignal(WTERMSIG(tool->wait_status)));
	return !tool->wait_status;
}

static struct child start_recovery(const struct job_folder *folder, const struct rank *rank,
				   int messages)
{
	static const char *const dwarf_flags[] = { [DWARF_NONE] = "--dwarf=none",
						   [DWARF_LOCAL] = "--dwarf=local",
						   [DWARF_FULL] = "--dwarf=full" };
	AUTO_ARRAY word_list words = { 0 };
	array_append(&words, WRITER_PATH);
	array_append(&words, "--recover");
	if (run_options.action == ACTION_RECOVER && run_options.dwarf != DWARF_AS_RECORDED)
		array_append(&words, dwarf_flags[run_options.dwarf]);
	array_append(&words, "--");
	array_append(&words, rank->folder);
	array_append(&words, NULL);
	return start_tool(folder, words.items, messages);
}

void recover_ranks(const struct job_folder *folder, const rank_list *ranks)
{
	AUTO_ARRAY id_list cpus = list_allowed_cpus(0);
	size_t places = min_u64(max_u64(cpus.count, 1), MAX_RECOVERIES), started = 0;
	struct child running[MAX_RECOVERIES] = { 0 };
	array_for_each (rank, ranks) {
		AUTO_CLOSE int messages = messages_await(rank);
		if (!folder_has(rank->folder, SPOOL_FILE_NAME))
			continue;
		struct child *place = &running[started++ % places];
		if (place->pid)
			await_tool(place, "lo2s-writer");
		*place = start_recovery(folder, rank, messages);
	}
	for (size_t i = 0; i < min_u64(started, places); i++)
		await_tool(&running[i], "lo2s-writer");
}

bool merge_ranks(const struct job_folder *folder, const string_list *traces)
{
	remove_tree(folder->finishing);
	const char *start[] = { MERGE_PATH, "--serial", "-q", "-o", folder->finishing, "--" };
	AUTO_ARRAY word_list words = { 0 };
	for (size_t i = 0; i < COUNT_OF(start); i++)
		array_append(&words, start[i]);
	array_for_each (trace, traces)
		array_append(&words, *trace);
	array_append(&words, NULL);
	struct child merge = start_tool(folder, words.items, -1);
	return await_tool(&merge, "lo2s-merge");
}
