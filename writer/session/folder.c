#include "writer/session/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "common/log.h"
#include "writer/spool/format.h"

#define MAX_SUFFIX 1000000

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

bool folder_create(struct folder *folder, const char *wanted_name)
{
	size_t length = strlen(wanted_name);
	while (length > 1 && wanted_name[length - 1] == '/')
		length--;
	AUTO_FREE char *base = xmemdup(wanted_name, length);
	*folder = (struct folder){ .fd = -1 };
	folder->name = xstrdup(base);
	int error = make(folder->name), suffix = 0;
	while (error == EEXIST && suffix < MAX_SUFFIX) {
		free(folder->name);
		folder->name = xasprintf("%s_%d", base, ++suffix);
		error = make(folder->name);
	}
	if (!error) {
		folder->fd = open(folder->name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		error = folder->fd < 0 ? errno : 0;
	}
	if (error) {
		log_error("cannot create the trace folder '%s': %s; choose another with -o or "
			  "LO2S_OUTPUT_TRACE",
			  base, strerror(error));
		folder_close(folder);
		return false;
	}
	folder->taken_name = suffix ? xstrdup(base) : NULL;
	folder->absolute_name = realpath(folder->name, NULL);
	if (!folder->absolute_name)
		folder->absolute_name = xstrdup(folder->name);
	return true;
}

void folder_close(struct folder *folder)
{
	cleanup_close(&folder->fd);
	free(folder->name);
	free(folder->absolute_name);
	free(folder->taken_name);
	*folder = (struct folder){ .fd = -1 };
}

void folder_discard(struct folder *folder)
{
	if (folder->fd < 0)
		return;
	unlinkat(folder->fd, SPOOL_FILE_NAME, 0);
	rmdir(folder->absolute_name);
}

static bool is_unlinked(int fd)
{
	struct stat status;
	return fstat(fd, &status) != 0 || status.st_nlink == 0;
}

static void copy_spool(const struct folder *folder, int spool_fd)
{
	AUTO_CLOSE int copy =
		openat(folder->fd, SPOOL_FILE_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	ssize_t sent = copy < 0 ? -1 : 1;
	for (off_t offset = 0; sent > 0;)
		sent = sendfile(copy, spool_fd, &offset, 64 * MIB);
	if (sent < 0)
		log_warning("cannot put the spool back into '%s': %m", folder->name);
}

bool folder_restore(struct folder *folder, int spool_fd)
{
	if (is_unlinked(folder->fd)) {
		log_warning("'%s' was removed during the run; creating it again", folder->name);
		AUTO_FREE char *name = xstrdup(folder->absolute_name);
		folder_close(folder);
		if (!folder_create(folder, name))
			return false;
	}
	/* The open descriptor would do for converting, but not for a later --recover. */
	if (is_unlinked(spool_fd))
		copy_spool(folder, spool_fd);
	return true;
}

void folder_link(const struct folder *folder, const char *link)
{
	struct stat status;
	if (lstat(link, &status) == 0 && !S_ISLNK(status.st_mode)) {
		log_warning("'%s' is not a symbolic link and was left alone; remove it, or choose "
			    "another --output-link",
			    link);
		return;
	}
	/* By rename, so that the link is never missing, even when ranks race for it. */
	AUTO_FREE char *draft = xasprintf("%s.%d", link, getpid());
	if (symlink(folder->absolute_name, draft) != 0) {
		log_warning("cannot create the link '%s': %m", link);
	} else if (rename(draft, link) != 0) {
		log_warning("cannot replace the link '%s': %m", link);
		unlink(draft);
	}
}
