/*
 * Appends blocks to the spool's file as far as there is room. Without room, it drops blocks of
 * events and holds definitions back, until there is room again. Use it from one thread at a time.
 */
#pragma once

#include "base/hash_map.h"
#include "writer/spool/block.h"

struct spool_file {
	int fd;
	uint64_t size; /**< Up to the end of its last whole block. */
	uint64_t block_count, event_count;
	_Atomic int error; /**< Why events were last dropped, or 0. */
	_Atomic uint64_t dropped_events;
	_Atomic bool in_gap;
	bool has_ended; /**< Definitions were dropped too, so nothing can follow. */

	uint64_t sharers, max_size;
	uint64_t limit; /**< The user's, which holds however much room there is. */
	/** Blocks that follow the others in the file, and that each write overwrites and repeats.
	 */
	struct bytes provisional;
	uint64_t extent; /**< The size with those. */
	uint64_t checked_at, size_at_check;
	struct bytes held;	     /**< Blocks of definitions. */
	struct hash_map cut_streams; /**< Those that have lost events in this gap. */
	uint64_t latest_time;
};

/** Writes the file's header. @return false, with errno set. */
bool spool_file_init(struct spool_file *file, int fd, uint64_t limit);
void spool_file_deinit(struct spool_file *file);
/**
 * Numbers the blocks, fills in their checksums, and leaves @p batch empty.
 *
 * @param is_final Definitions may then take more than the usual share, as the trace needs them.
 */
void spool_file_append(struct spool_file *file, struct bytes *batch, bool is_final);
/** Replaces a block that is in the file by one of the same size and numbers. */
bool spool_file_rewrite(const struct spool_file *file, struct bytes *block, uint64_t offset);
