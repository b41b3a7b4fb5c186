/*
 * Keeps a binary readable in case the program removes or rebuilds it. A small one is copied into
 * memory, which even survives its being overwritten. A large one is held open.
 */
#pragma once

#include "writer/symbols/elf_file.h"

/** All zeros is none. */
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
