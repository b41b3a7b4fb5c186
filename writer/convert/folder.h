/* The archive's files in the output folder: written aside, then moved in, the anchor last. */
#pragma once

#include "otf2/archive.h"
#include "writer/convert/work.h"

#define STAGING_NAME "converting"

/** Removes a whole or partial archive, and no other file. */
void folder_remove_archive(int folder_fd, struct progress *progress);
/** Moves the staged archive into place. @return false, with errno set. */
bool folder_publish_archive(int folder_fd);
uint64_t folder_archive_size(int folder_fd, struct progress *progress);
