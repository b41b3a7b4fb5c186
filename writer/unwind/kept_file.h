/*
 * Keeps a binary readable in case the program removes or rebuilds it. A small one is copied into
 * memory, which even survives its being overwritten. A large one is held open.
 */
#pragma once

#include "writer/symbols/elf_file.h"

/** All zeros is none. */
struct kept_file {
	char *bytes;
	size_t size;
	bool is_open;
	int fd;
};

/** What all kept files take together. All zeros is nothing. */
struct kept_total {
	size_t bytes, descriptors;
};

bool is_unchanged(const struct stat *a, const struct stat *b);

/**
 * Does nothing where the file is unlikely to change, or where there is no room.
 *
 * @param path NULL if the file is not found under its path even now.
 */
void kept_file_take(struct kept_file *kept, struct kept_total *total, int fd, const char *path);
void kept_file_release(struct kept_file *kept, struct kept_total *total);
/** Whether copies that are unlikely to be needed should make room for others. */
bool kept_total_is_high(const struct kept_total *total);
