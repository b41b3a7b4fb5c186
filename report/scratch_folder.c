#include "report/scratch_folder.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/descriptors.h"
#include "base/folders.h"
#include "base/log.h"
#include "base/memory.h"

static _Noreturn void remove_once_unused(const char *path, int pipe_end)
{
	/* What kills our process group must not kill this too. */
	setsid();
	dup2(pipe_end, STDIN_FILENO);
	close_descriptors_from(STDIN_FILENO + 1);
	char nothing;
	while (read(STDIN_FILENO, &nothing, 1) > 0)
		;
	remove_tree(path);
	_exit(EXIT_SUCCESS);
}

static bool start_remover(struct scratch_folder *folder)
{
	int ends[2];
	if (pipe(ends))
		return false;
	folder->remover = fork();
	if (!folder->remover) {
		close(ends[1]);
		remove_once_unused(folder->path, ends[0]);
	}
	close(ends[0]);
	folder->keeper = ends[1];
	if (folder->remover < 0)
		close(ends[1]);
	return folder->remover > 0;
}

static bool create(struct scratch_folder *folder, const char *parent)
{
	if (!mkdtemp(folder->path))
		return log_fail("cannot create a folder in '%s': %m; set TMPDIR to a folder with "
				"room for the ranks' traces",
				parent);
	if (start_remover(folder))
		return true;
	log_error("cannot create a process: %m; check the limits on processes and files (ulimit)");
	rmdir(folder->path);
	return false;
}

bool scratch_folder_create(struct scratch_folder *ret)
{
	const char *parent = getenv("TMPDIR");
	if (!parent || !*parent)
		parent = P_tmpdir;
	*ret = (struct scratch_folder){ .path = xasprintf("%s/lo2s-report-XXXXXX", parent) };
	/* No signal may come between the folder and its remover, which keeps them all blocked. */
	sigset_t all, before;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	bool is_created = create(ret, parent);
	sigprocmask(SIG_SETMASK, &before, NULL);
	if (!is_created) {
		free(ret->path);
		ret->path = NULL;
	}
	return is_created;
}

void scratch_folder_remove(struct scratch_folder *folder)
{
	close(folder->keeper);
	TEMP_FAILURE_RETRY(waitpid(folder->remover, NULL, 0));
	free(folder->path);
	folder->path = NULL;
}
