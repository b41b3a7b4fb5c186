/* Appends records to a spool. Use it from one thread. */
#pragma once

#include "base/util.h"
#include "protocol/spool_format.h"

struct spool_writer;
struct spool_stream;

/**
 * Creates the spool in a folder and locks it, so that --recover can tell a live run.
 *
 * @param limit The size past which events are dropped, or UINT64_MAX.
 * @return NULL, with errno set.
 */
struct spool_writer *spool_writer_create(int folder_fd, uint64_t limit);
/**
 * Writes the definitions so far and waits for them, so that a run that is killed at once can be
 * told from others. Sets room aside for spool_state_failure(). Call it before the first event.
 *
 * @return false, with errno set.
 */
bool spool_begin(struct spool_writer *writer);
/** Writes what is buffered and waits for it. The descriptor stays open, and the lock held. */
void spool_writer_finish(struct spool_writer *writer);
void spool_writer_destroy(struct spool_writer *writer);
/** Open for reading too. */
int spool_writer_fd(const struct spool_writer *writer);

/** Sends everything buffered on its way to the file, without waiting for a slow disk. */
void spool_flush(struct spool_writer *writer);
/** The same, and the provisional events since its last call replace the earlier ones. */
void spool_checkpoint(struct spool_writer *writer);
/** The part of its limit that the spool has used, from 0 up. */
double spool_fill(const struct spool_writer *writer);

/** The errno for which events were last dropped and counted, or 0 if that has never happened. */
int spool_error(const struct spool_writer *writer);
/** Those that were dropped, and that the spool does not state. */
uint64_t spool_dropped_events(const struct spool_writer *writer);
/**
 * States the events dropped so far in the room that spool_begin() has set aside, for a recovery.
 *
 * @param property NULL, or a short "NAME=value" to store with them.
 */
void spool_state_failure(struct spool_writer *writer, const char *property);

/** @param fields As many as the kind has. */
void spool_define(struct spool_writer *writer, enum spool_kind kind, const uint64_t *fields,
		  const void *text, size_t text_size);

struct spool_stream *spool_stream_open(struct spool_writer *writer, uint32_t id);
void spool_stream_close(struct spool_stream *stream);
/** For events that follow those of @p stream only if the run is killed. Close it at once. */
struct spool_stream *spool_stream_open_provisional(const struct spool_stream *stream);

/** A position in a stream. */
struct spool_mark {
	uint64_t block, time;
	uint32_t size, count;
};

struct spool_mark spool_mark(const struct spool_stream *stream);
/** False once the events since the mark are on their way to the file. */
bool spool_can_rewind(const struct spool_stream *stream, const struct spool_mark *mark);
/** Takes those events back. */
void spool_rewind(struct spool_stream *stream, const struct spool_mark *mark);
/** A time before the stream's last is raised to it. */
void spool_event(struct spool_stream *stream, enum spool_kind kind, uint64_t time,
		 const uint64_t *fields);

#define FIELDS(...) ((const uint64_t[]){ __VA_ARGS__ })
