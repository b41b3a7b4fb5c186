#include "writer/unwind/mapped_file.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <time.h>

#ifndef FUSE_SUPER_MAGIC
#define FUSE_SUPER_MAGIC 0x65735546
#endif

#define MAX_COPY_SIZE (16 * MIB)
#define MAX_TOTAL_SIZE (32 * MIB)
#define MAX_DESCRIPTORS 32
#define SECONDS_PER_DAY (24L * 60 * 60)

/*
 * On btrfs and overlayfs, stat gives another device than a mapping does, and overlayfs may put the
 * number of its layer into the inode's upper bits.
 */
static bool is_mapped_inode(const struct stat *status, const struct mapping *mapping)
{
	return !mapping->inode || (uint32_t)status->st_ino == (uint32_t)mapping->inode;
}

static int open_if_mapped(const char *path, const struct mapping *mapping, struct stat *status)
{
	if (stat(path, status) || !is_mapped_inode(status, mapping))
		return -1;
	return open_regular_file(path, status);
}

/* A memfd, or a deleted library, may still be open in the process. */
static int open_by_descriptor(int pid, const struct mapping *mapping, struct stat *status)
{
	AUTO_FREE char *folder = xasprintf("/proc/%d/fd", pid);
	DIR *descriptors = opendir(folder);
	if (!descriptors)
		return -1;
	int fd = -1;
	size_t length = strlen(mapping->path);
	AUTO_FREE char *target = xcalloc(length + 1, 1);
	for (struct dirent *entry; fd < 0 && (entry = readdir(descriptors));) {
		AUTO_FREE char *link = xasprintf("%s/%s", folder, entry->d_name);
		if (readlink(link, target, length) == (ssize_t)length &&
		    strcmp(target, mapping->path) == 0)
			fd = open_if_mapped(link, mapping, status);
	}
	closedir(descriptors);
	return fd;
}

static int open_through_process(int pid, const struct mapping *mapping, struct stat *status)
{
	AUTO_FREE char *in_root = xasprintf("/proc/%d/root%s", pid, mapping->path);
	AUTO_FREE char *by_range = xasprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid,
					     mapping->start, mapping->start + mapping->size);
	AUTO_FREE char *program = xasprintf("/proc/%d/exe", pid);
	const char *paths[] = { in_root, by_range, program };
	for (size_t i = 0; i < COUNT_OF(paths); i++) {
		int fd = open_if_mapped(paths[i], mapping, status);
		if (fd >= 0)
			return fd;
	}
	return open_by_descriptor(pid, mapping, status);
}

/* Where an overlay's mappings name the inode of the layer beneath, only the path can tell. */
static int open_on_overlay(const struct mapping *mapping, struct stat *status)
{
	struct statfs system;
	if (statfs(mapping->path, &system) || system.f_type != OVERLAYFS_SUPER_MAGIC ||
	    stat(mapping->path, status) || status->st_dev == mapping->device)
		return -1;
	return open_regular_file(mapping->path, status);
}

int mapped_file_open(int pid, const struct mapping *mapping, struct stat *status_ret,
		     bool *by_path_ret)
{
	int fd = open_if_mapped(mapping->path, mapping, status_ret);
	*by_path_ret = fd >= 0;
	if (fd < 0 && mapping->inode)
		fd = open_through_process(pid, mapping, status_ret);
	if (fd < 0) {
		fd = open_on_overlay(mapping, status_ret);
		*by_path_ret = fd >= 0;
	}
	return fd;
}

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
