/* Finds the file that a process has mapped, whatever became of its name, and keeps it readable. */
#pragma once

#include "base/mapping.h"
#include "writer/symbols/elf_file.h"

/**
 * @param by_path_ret Whether the path led to it, so that it can be found when the process is gone.
 * @return A descriptor, or -1.
 */
int mapped_file_open(int pid, const struct mapping *mapping, struct stat *status_ret,
		     bool *by_path_ret);

/**
 * For a binary that the program may remove or rebuild. A small one is copied into memory, which
 * even survives its being overwritten. A large one is held open. All zeros is none.
 */
struct file_backup {
	char *bytes;
	size_t size;
	bool is_open;
	int fd;
};

/** What all backups take together. All zeros is nothing. */
struct backup_usage {
	size_t bytes, descriptors;
};

bool file_is_unchanged(const struct stat *a, const struct stat *b);

/**
 * Does nothing where the file is unlikely to change, or where there is no room.
 *
 * @param path NULL if the file is not found under its path even now.
 */
void file_backup_take(struct file_backup *backup, struct backup_usage *usage, int fd,
		      const char *path);
void file_backup_release(struct file_backup *backup, struct backup_usage *usage);
/** Whether copies that are unlikely to be needed should make room for others. */
bool backup_usage_is_high(const struct backup_usage *usage);
