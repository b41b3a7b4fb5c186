/* An OTF2 archive that is being written, with bounded memory. One may be open at a time. */
#pragma once

#include <otf2/otf2.h>
#include <stdatomic.h>

#include "base/util.h"
#include "protocol/output_folder.h"

struct archive {
	OTF2_Archive *otf2;
	/**
	 * The first error. OTF2 reports each one to a callback, even those that it does not return,
	 * so callers look here rather than at results.
	 */
	_Atomic OTF2_ErrorCode error;
	OTF2_ErrorCallback outer_callback;
};

/**
 * archive_close() must follow whatever the result.
 *
 * @param largest_definition The size of the longest string or list of members.
 */
bool archive_open(struct archive *archive, const char *path, size_t largest_definition);
/** The same for several processes, which all pass the same arguments. */
bool archive_open_together(struct archive *archive, const char *path, size_t largest_definition,
			   OTF2_ErrorCode (*set_collectives)(OTF2_Archive *));
bool archive_close(struct archive *archive);
/** Readers look for this file even though all references are global. */
void archive_write_local_definitions(struct archive *archive, uint64_t location);
void archive_fail(struct archive *archive, OTF2_ErrorCode error);

/** After a failure, no writer may be closed. */
static inline bool archive_failed(struct archive *archive)
{
	return atomic_load_explicit(&archive->error, memory_order_relaxed) != OTF2_SUCCESS;
}
