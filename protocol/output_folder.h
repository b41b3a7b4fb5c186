/* The names in the folder of a run, beside the spool. */
#pragma once

#define ARCHIVE_NAME "traces"
#define ANCHOR_NAME ARCHIVE_NAME ".otf2"
/** Where lo2s-merge writes the archive before it moves it into place. */
#define MERGE_STAGING_NAME "merging"

/** In a job's folder. It has a folder for each rank until they are merged. */
#define UNMERGED_NAME "unmerged"
/** In such a rank's folder: what its writer had to say. The writer holds a lock on it. */
#define MESSAGES_NAME "messages"
/** A rank's folder is called "3-of-8", or "3" if its launcher does not tell the job's size. */
#define RANK_SIZE_SEPARATOR "-of-"
