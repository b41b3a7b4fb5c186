/* How much of a file system a run may take. The program needs it more than its trace does. */
#pragma once

#include "base/util.h"

/** Of the space that would be free without it, a run's spool takes at most one part in so many. */
#define SPOOL_SHARE 10

/**
 * The bytes that the user may still write beside a file, by the file system and by quota.
 *
 * @return UINT64_MAX if the file system does not tell.
 */
uint64_t room_beside(int fd);
/** How many writers of this job may be filling the same file system. */
uint64_t room_sharers(int fd);
