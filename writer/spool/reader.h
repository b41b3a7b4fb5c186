/*
 * Reads a spool, trusting none of its bytes: one pass delivers the definitions and finds each
 * stream's whole blocks, then cursors deliver the events. Any seekable descriptor will do.
 */
#pragma once

#include "base/hash_map.h"
#include "writer/spool/block.h"

struct spool_record {
	enum spool_kind kind;
	uint64_t time;			   /**< Of an event. */
	uint64_t fields[SPOOL_MAX_FIELDS]; /**< Only as many as the kind has are set. */
	const char *text;		   /**< Of a definition. No zero follows it. */
	size_t text_size;
};

struct spool_visitor {
	/** The record lasts for the call. */
	void (*definition)(void *context, const struct spool_record *record);
	/** Optional; called for about each MiB. */
	void (*progress)(void *context, uint64_t done, uint64_t total);
	void *context;
};

struct spool_stream_index {
	uint32_t id;
	uint64_t event_count;
	/** Pairs of varints, which keep a long run's index small: distance from the last, size. */
	struct bytes blocks;
	uint64_t last_offset;
};

/** Events after the last readable block header leave no sign, so they cannot be counted. */
struct spool_damage {
	uint64_t events;
	uint64_t bytes;
	uint64_t blocks;
};

struct spool_reader {
	int fd;
	uint32_t version;
	ARRAY(struct spool_stream_index) streams;
	struct hash_map stream_by_id;
	bool has_gaps;
	struct spool_damage damage;
};

enum spool_status {
	SPOOL_READABLE,
	SPOOL_UNREADABLE, /**< With errno set. */
	SPOOL_FOREIGN,	  /**< Not a spool at all. */
	SPOOL_TOO_NEW,
};

/** The reader needs spool_reader_deinit() whatever the result. It does not own the descriptor. */
enum spool_status spool_reader_init(struct spool_reader *reader, int fd,
				    const struct spool_visitor *visitor);
void spool_reader_deinit(struct spool_reader *reader);

/** Cursors of one reader may be used from different threads at once. */
struct spool_cursor {
	int fd;
	struct span blocks, records;
	struct bytes buffer;
	uint64_t offset, block_time, time;
	uint32_t left_in_block;
	int error; /**< The errno that ended the stream early, or 0. */
};

void spool_cursor_init(struct spool_cursor *cursor, const struct spool_reader *reader,
		       const struct spool_stream_index *stream);
void spool_cursor_deinit(struct spool_cursor *cursor);
/**
 * Delivers known kinds of events only, and time never falls. The rest of a malformed block is
 * skipped, so a stream may have fewer events than its index counts.
 *
 * @return false at the end.
 */
bool spool_cursor_next(struct spool_cursor *cursor, struct spool_record *ret);
