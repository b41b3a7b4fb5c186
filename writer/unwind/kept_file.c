#include "writer/unwind/kept_file.h"

#include <fcntl.h>
#include <libgen.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <time.h>

#include "base/mapping.h"

#define MAX_COPY_SIZE (16 * MIB)
#define MAX_TOTAL_SIZE (32 * MIB)
#define MAX_DESCRIPTORS 32
#define SECONDS_PER_DAY (24L * 60 * 60)

bool is_unchanged(const struct stat *a, const struct stat *b)
{
	return a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

/* A user's conda or Spack tree has hundreds of libraries, and a node as many ranks. */
static bool is_installed_library(const char *path, const struct stat *status)
{
	return (strstr(path, "/lib/") || strstr(path, "/lib64/")) &&
	       status->st_ctime < time(NULL) - SECONDS_PER_DAY;
}

static bool may_change(const char *path, const struct stat *status)
{
	if (is_system_binary(path) || is_installed_library(path, status))
		return false;
	AUTO_FREE char *copy = xstrdup(path);
	return !access(path, W_OK) || !access(dirname(copy), W_OK);
}

/*
 * An open file keeps its file system from being unmounted. On NFS and FUSE it also stays in its
 * folder under another name, so that the folder cannot be removed.
 */
static bool can_stay_open(int fd, const struct stat *status)
{
	static const char *const always_mounted[] = { "/", "/tmp", "/home", "." };
	struct statfs system;
	if (fstatfs(fd, &system) || system.f_type == NFS_SUPER_MAGIC ||
	    system.f_type == FUSE_SUPER_MAGIC)
		return false;
	for (size_t i = 0; i < COUNT_OF(always_mounted); i++) {
		struct stat folder;
		if (!stat(always_mounted[i], &folder) && folder.st_dev == status->st_dev)
			return true;
	}
	return false;
}

static char *read_whole(int fd, const struct stat *status)
{
	size_t size = (size_t)status->st_size;
	char *bytes = malloc(size);
	struct stat after;
	if (bytes && pread(fd, bytes, size, 0) == status->st_size && !fstat(fd, &after) &&
	    is_unchanged(status, &after))
		return bytes;
	free(bytes);
	return NULL;
}

void kept_file_take(struct kept_file *kept, struct kept_total *total, int fd, const char *path)
{
	struct stat status;
	if (kept->bytes || fstat(fd, &status) || (path && !may_change(path, &status)))
		return;
	kept_file_release(kept, total);
	size_t size = (size_t)status.st_size;
	if (size <= MAX_COPY_SIZE && total->bytes + size <= MAX_TOTAL_SIZE) {
		kept->bytes = read_whole(fd, &status);
		kept->size = kept->bytes ? size : 0;
		total->bytes += kept->size;
	} else if (total->descriptors < MAX_DESCRIPTORS && can_stay_open(fd, &status)) {
		kept->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
		kept->is_open = kept->fd >= 0;
		total->descriptors += kept->is_open;
	}
}

void kept_file_release(struct kept_file *kept, struct kept_total *total)
{
	if (kept->is_open)
		close(kept->fd);
	free(kept->bytes);
	total->descriptors -= kept->is_open;
	total->bytes -= kept->size;
	*kept = (struct kept_file){ 0 };
}

bool kept_total_is_high(const struct kept_total *total)
{
	return total->bytes > MAX_TOTAL_SIZE / 2;
}
