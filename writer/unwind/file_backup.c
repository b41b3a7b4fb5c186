#include "writer/unwind/file_backup.h"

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

bool file_is_unchanged(const struct stat *a, const struct stat *b)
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
	    file_is_unchanged(status, &after))
		return bytes;
	free(bytes);
	return NULL;
}

void file_backup_take(struct file_backup *backup, struct backup_usage *usage, int fd,
		      const char *path)
{
	struct stat status;
	if (backup->bytes || fstat(fd, &status) || (path && !may_change(path, &status)))
		return;
	file_backup_release(backup, usage);
	size_t size = (size_t)status.st_size;
	if (size <= MAX_COPY_SIZE && usage->bytes + size <= MAX_TOTAL_SIZE) {
		backup->bytes = read_whole(fd, &status);
		backup->size = backup->bytes ? size : 0;
		usage->bytes += backup->size;
	} else if (usage->descriptors < MAX_DESCRIPTORS && can_stay_open(fd, &status)) {
		backup->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
		backup->is_open = backup->fd >= 0;
		if (backup->is_open)
			usage->descriptors++;
	}
}

void file_backup_release(struct file_backup *backup, struct backup_usage *usage)
{
	if (backup->is_open) {
		close(backup->fd);
		usage->descriptors--;
	}
	free(backup->bytes);
	usage->bytes -= backup->size;
	*backup = (struct file_backup){ 0 };
}

bool backup_usage_is_high(const struct backup_usage *usage)
{
	return usage->bytes > MAX_TOTAL_SIZE / 2;
}
