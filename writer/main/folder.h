/* The folder that a run writes its trace into. */
#pragma once

#include "options/options.h"

struct folder {
	int fd;
	int spool_copy; /**< Holds the lock on a spool that was put back; otherwise -1. */
	char *name;	/**< As the user would type it. */
	char *absolute_name;
	char *taken_name; /**< The name that was asked for, if another had to be used. */
};

/** Never takes one that exists. @return false after printing an error. */
bool folder_create(struct folder *folder, const char *wanted_name);
void folder_close(struct folder *folder);
/** Removes it with its spool, for a run that never began. */
void folder_discard(struct folder *folder);
bool folder_lacks_spool(const struct folder *folder);
/**
 * Takes its new name if it has been moved. If it has been removed, makes it again with the spool,
 * in its old place or else among the temporary files.
 *
 * @param heartbeat Counts up while the spool is copied.
 * @return false after printing an error.
 */
bool folder_restore(struct folder *folder, int spool_fd, _Atomic uint32_t *heartbeat);
