#include "launcher/job/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/folders.h"
#include "base/log.h"
#include "base/procfs.h"
#include "base/shell_word.h"
#include "protocol/output_folder.h"

#define JOB_FILE_NAME "job"
#define FINISHING_NAME "finishing"

static struct job_folder folder_named(const char *name)
{
	char *base = without_final_slashes(name);
	return (struct job_folder){ .name = base,
				    .unmerged = xasprintf("%s/" UNMERGED_NAME, base),
				    .finishing = xasprintf("%s/" FINISHING_NAME, base),
				    .lock = -1 };
}

/** For writing, as NFS locks nothing else. */
static int open_job_file(const struct job_folder *folder)
{
	AUTO_FREE char *path = xasprintf("%s/" JOB_FILE_NAME, folder->unmerged);
	return open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
}

bool job_folder_create(struct job_folder *ret, const char *wanted_name, const char *ranks)
{
	AUTO_FREE char *name = make_new_folder(wanted_name, 1);
	if (!name)
		return log_fail(
			"cannot create the trace folder '%s': %m; choose another with -o or "
			"LO2S_OUTPUT_TRACE",
			wanted_name);
	*ret = folder_named(name);
	AUTO_CLOSE int file = mkdir(ret->unmerged, 0777) ? -1 : open_job_file(ret);
	if (file >= 0 && dprintf(file, "%s\n", ranks ? ranks : "") > 0)
		return true;
	log_error("cannot write into '%s': %m; choose another folder with -o or LO2S_OUTPUT_TRACE",
		  name);
	job_folder_discard(ret);
	job_folder_close(ret);
	return false;
}

bool job_folder_open(struct job_folder *ret, const char *name)
{
	*ret = folder_named(name);
	if (!access(ret->unmerged, F_OK) || folder_has(name, FINISHING_NAME "/" UNMERGED_NAME))
		return true;
	job_folder_close(ret);
	return false;
}

static void unlock(struct job_folder *folder)
{
	cleanup_close(&folder->lock);
	folder->lock = -1;
}

void job_folder_close(struct job_folder *folder)
{
	unlock(folder);
	free(folder->name);
	free(folder->unmerged);
	free(folder->finishing);
}

bool job_folder_lock(struct job_folder *folder)
{
	/* Such ranks were copied in after the others had been merged and removed. */
	if (folder_has(folder->name, ANCHOR_NAME) && !access(folder->unmerged, F_OK) &&
	    !folder_has(folder->unmerged, JOB_FILE_NAME)) {
		AUTO_FREE char *word = shell_word(folder->name);
		return log_fail("'%s' holds a finished trace and further ranks; join them with: "
				"lo2s-run --recover %s/" UNMERGED_NAME " && lo2s-merge -o OUT %s "
				"%s/" UNMERGED_NAME,
				folder->name, word, word, word);
	}
	folder->lock = open_job_file(folder);
	if (folder->lock < 0)
		return errno == ENOENT || log_fail("cannot write into '%s': %m; recover it as its "
						   "owner, or from a writable copy",
						   folder->unmerged);
	if (flock(folder->lock, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) {
		log_info("waiting for the job that is still writing to %s", folder->name);
		TEMP_FAILURE_RETRY(flock(folder->lock, LOCK_EX));
	}
	return true;
}

char *job_folder_ranks(const struct job_folder *folder)
{
	AUTO_FREE char *text = read_text("%s/" JOB_FILE_NAME, folder->unmerged);
	return text && text[strspn(text, "\n")] ? xstrdup(text) : NULL;
}

bool job_folder_publish(const struct job_folder *folder)
{
	/* The anchor goes first and comes last, so that half a trace never looks complete. */
	static const char *const names[] = { ARCHIVE_NAME, ARCHIVE_NAME ".def", ANCHOR_NAME };
	for (size_t i = COUNT_OF(names); i-- > 0;) {
		AUTO_FREE char *earlier = xasprintf("%s/%s", folder->name, names[i]);
		remove_tree(earlier);
	}
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		AUTO_FREE char *from = xasprintf("%s/%s", folder->finishing, names[i]);
		AUTO_FREE char *to = xasprintf("%s/%s", folder->name, names[i]);
		if (rename(from, to))
			return log_fail("cannot create '%s': %m", to);
	}
	rmdir(folder->finishing);
	return true;
}

void job_folder_remove_ranks(struct job_folder *folder)
{
	/* All at once, or a merge after a kill would replace the trace by one of the last ranks. */
	AUTO_FREE char *aside = xasprintf("%s/" UNMERGED_NAME, folder->finishing);
	mkdir(folder->finishing, 0777);
	if (rename(folder->unmerged, aside) && errno != ENOENT)
		log_warning("cannot remove '%s': %m; it is no longer needed", folder->unmerged);
	/* NFS keeps a file that is open. */
	unlock(folder);
	remove_tree(folder->finishing);
}

void job_folder_discard(struct job_folder *folder)
{
	unlock(folder);
	remove_tree(folder->unmerged);
	rmdir(folder->name);
}
