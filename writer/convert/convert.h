/* From a spool, and the binaries on disk, to an OTF2 archive. */
#pragma once

#include "options/options.h"
#include "protocol/spool_format.h"

struct convert_job {
	int folder_fd;
	const char *folder_name; /**< For messages. The folder may have moved since. */
	int spool_fd;
	/** Events lost because the spool could not take them, which it therefore does not tell. */
	uint64_t unspooled_events;
	/** If not NULL, counts up while work goes on, for those who wait for the end. */
	_Atomic uint32_t *heartbeat;
	bool spares_disk;  /**< Rather keep the spool than take most of the free space. */
	uint64_t max_size; /**< Of the spool and the trace together; 0 for any. */
	/** The caller deals with a failure that finds the spool gone from the folder. */
	bool retried_if_removed;
	enum dwarf_level dwarf;
};

static inline enum spool_dwarf lines_for(enum dwarf_level level)
{
	if (level == DWARF_NONE)
		return LINES_NONE;
	return level == DWARF_FULL ? LINES_FROM_SERVERS : LINES_LOCAL;
}

/**
 * Writes the archive, removes the spool and prints the summary.
 *
 * @return false after printing an error. The spool is then kept.
 */
bool convert(const struct convert_job *job);

/** Converts the spool in a folder, after waiting for any writer that still holds it. */
bool recover(const char *folder_name, enum dwarf_level dwarf);
