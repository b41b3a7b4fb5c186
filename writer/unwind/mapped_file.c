#include "writer/unwind/mapped_file.h"

#include <dirent.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "writer/symbols/elf_file.h"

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
