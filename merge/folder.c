/* The output folder. The archive is written inside it, and then moved into place. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/folders.h"
#include "base/log.h"
#include "merge/merge.h"

static const char *const unfinished[] = { MERGE_STAGING_NAME, ARCHIVE_NAME, ARCHIVE_NAME ".def" };

static bool is_unfinished_part(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(unfinished); i++) {
		if (!strcmp(name, unfinished[i]))
			return true;
	}
	return !strcmp(name, ".") || !strcmp(name, "..");
}

/** It has the folder that the archive is written in, and nothing that a merge does not make. */
static bool is_left_by_merge(const char *path)
{
	DIR *folder = opendir(path);
	if (!folder)
		return false;
	bool has_staging = false, has_others = false;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		has_staging |= !strcmp(entry->d_name, MERGE_STAGING_NAME);
		has_others |= !is_unfinished_part(entry->d_name);
	}
	closedir(folder);
	return has_staging && !has_others;
}

int folder_claim(const char *path)
{
	bool is_new = !mkdir(path, 0777);
	if (!is_new && errno != EEXIST) {
		log_error("cannot create '%s': %m; name another folder with -o", path);
		return -1;
	}
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	/* Where there are no locks, a merge that still runs cannot be told from a killed one. */
	bool is_locked = fd >= 0 && !flock(fd, LOCK_EX | LOCK_NB);
	if (fd < 0 || (!is_new && !(is_locked && is_left_by_merge(path)))) {
		log_error("'%s' exists; remove it, or name another folder with -o", path);
		cleanup_close(&fd);
		return -1;
	}
	for (size_t i = 0; !is_new && i < COUNT_OF(unfinished); i++) {
		AUTO_FREE char *part = xasprintf("%s/%s", path, unfinished[i]);
		remove_tree(part);
	}
	/* At once, as it shows the next merge whose folder this is. */
	mkdirat(fd, MERGE_STAGING_NAME, 0777);
	return fd;
}

bool folder_publish(const char *path)
{
	static const char *const names[] = { ARCHIVE_NAME, ARCHIVE_NAME ".def", ANCHOR_NAME };
	AUTO_FREE char *staging = xasprintf("%s/" MERGE_STAGING_NAME, path);
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		AUTO_FREE char *from = xasprintf("%s/%s", staging, names[i]);
		AUTO_FREE char *to = xasprintf("%s/%s", path, names[i]);
		if (rename(from, to)) {
			log_error("cannot create '%s': %m; name another folder with -o", to);
			return false;
		}
	}
	rmdir(staging);
	return true;
}
