/* The archive's files in the output folder: written aside, then moved in, the anchor last. */
#pragma once

#include "otf2/archive.h"
#include "writer/convert/core/progress.h"

#define STAGING_NAME "converting"

/** Removes a whole or partial archive, and no other file. */
void archive_files_remove(int folder_fd, struct progress *progress);
/** Moves the staged archive into place. @return false, with errno set. */
bool archive_files_publish(int folder_fd);
uint64_t archive_files_size(int folder_fd, struct progress *progress);
