#include "base/folders.h"

#include <errno.h>
#include <ftw.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"

#define MAX_SUFFIXES 1000000

char *without_final_slashes(const char *path)
{
	size_t length = strlen(path);
	while (length > 1 && path[length - 1] == '/')
		length--;
	return xmemdup(path, length);
}

bool folder_has(const char *folder, const char *name)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
	return !access(path, F_OK) || errno == EACCES;
}

static void create_parents(char *path)
{
	for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path, 0777);
		*slash = '/';
	}
}

/** @return 0 or an errno. */
static int make(char *path)
{
	if (mkdir(path, 0777) == 0)
		return 0;
	if (errno != ENOENT)
		return errno;
	create_parents(path);
	int error = errno;
	if (mkdir(path, 0777) == 0)
		return 0;
	return errno == ENOENT ? error : errno;
}

char *make_new_folder(const char *wanted_name, int first_suffix)
{
	AUTO_FREE char *base = without_final_slashes(wanted_name);
	char *name = xstrdup(base);
	int error = make(name);
	for (int attempt = 0; error == EEXIST && attempt < MAX_SUFFIXES; attempt++) {
		free(name);
		name = xasprintf("%s_%d", base, first_suffix + attempt);
		error = make(name);
	}
	if (!error)
		return name;
	free(name);
	errno = error;
	return NULL;
}

void link_to_folder(const char *absolute_name, const char *link_name)
{
	AUTO_FREE char *link = without_final_slashes(link_name);
	struct stat status;
	if (lstat(link, &status) == 0 && !S_ISLNK(status.st_mode)) {
		log_warning("'%s' is not a symbolic link and was left alone; remove it, or choose "
			    "another --output-link",
			    link);
		return;
	}
	/* By rename, so that the link is never missing. Ranks on two nodes may share a pid. */
	AUTO_FREE char *temporary =
		xasprintf("%s.%d.%" PRIx64, link, getpid(), clock_read(CLOCK_REALTIME));
	create_parents(temporary);
	if (symlink(absolute_name, temporary) != 0) {
		log_warning("cannot create the link '%s': %m; choose another --output-link", link);
	} else if (rename(temporary, link) != 0) {
		log_warning("cannot replace the link '%s': %m; choose another --output-link", link);
		unlink(temporary);
	}
}

static int remove_entry(const char *path, const struct stat *file, int type, struct FTW *walk)
{
	(void)file, (void)type, (void)walk;
	return remove(path);
}

void remove_tree(const char *path)
{
	nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}
