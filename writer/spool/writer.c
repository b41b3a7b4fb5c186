#include "writer/spool/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/queue.h>

#include "writer/spool/output.h"

#define FIRST_BUFFER_SIZE 256
#define BLOCK_SIZE (16 * KIB)
#define BATCH_SIZE MIB
#define MAX_TEXT_SIZE (BLOCK_MAX_SIZE - BLOCK_SIZE - SPOOL_RECORD_MAX_SIZE)

struct spool_stream {
	struct bytes records;
	uint32_t record_count, id;
	uint64_t base_time, last_time;
	struct spool_writer *writer;
	LIST_ENTRY(spool_stream) link;
};

struct spool_writer {
	struct spool_stream definitions;
	LIST_HEAD(, spool_stream) streams;
	struct bytes batch;
	uint64_t block_count, event_count;
	struct spool_output output;
};

struct spool_writer *spool_writer_create(int folder_fd)
{
	int fd = openat(folder_fd, SPOOL_FILE_NAME, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return NULL;
	/* Some parallel file systems have no locks, which is no reason not to record. */
	while (flock(fd, LOCK_EX) < 0 && errno == EINTR)
		;
	struct spool_writer *writer = xcalloc(1, sizeof(*writer));
	if (spool_output_init(&writer->output, fd))
		return writer;
	int error = errno;
	unlinkat(folder_fd, SPOOL_FILE_NAME, 0);
	close(fd);
	free(writer);
	errno = error;
	return NULL;
}

static void add_to_batch(struct spool_writer *writer, struct spool_stream *stream)
{
	if (!stream->record_count)
		return;
	struct block_header header = { .stream = stream->id,
				       .size = (uint32_t)stream->records.count,
				       .count = stream->record_count,
				       .base_time = stream->base_time,
				       .sequence = writer->block_count++,
				       .events_before = writer->event_count };
	memcpy(header.magic, BLOCK_MAGIC, sizeof(header.magic));
	writer->event_count += block_event_count(&header);
	bytes_append(&writer->batch, &header, sizeof(header));
	bytes_append(&writer->batch, stream->records.items, stream->records.count);
	stream->records.count = stream->record_count = 0;
	stream->base_time = stream->last_time;
	if (writer->batch.count >= BATCH_SIZE)
		spool_output_submit(&writer->output, &writer->batch);
}

/* Definitions go first, so that a file cut anywhere defines all that it uses. */
static void end_block(struct spool_stream *stream)
{
	add_to_batch(stream->writer, &stream->writer->definitions);
	add_to_batch(stream->writer, stream);
}

static void end_all_blocks(struct spool_writer *writer)
{
	add_to_batch(writer, &writer->definitions);
	struct spool_stream *stream;
	LIST_FOREACH(stream, &writer->streams, link)
	{
		if (stream->record_count)
			add_to_batch(writer, stream);
		else
			array_free(&stream->records);
	}
}

void spool_flush(struct spool_writer *writer)
{
	end_all_blocks(writer);
	spool_output_submit(&writer->output, &writer->batch);
}

void spool_writer_finish(struct spool_writer *writer)
{
	end_all_blocks(writer);
	spool_output_finish(&writer->output, &writer->batch);
}

void spool_writer_destroy(struct spool_writer *writer)
{
	if (!writer)
		return;
	spool_writer_finish(writer);
	for (struct spool_stream *stream = LIST_FIRST(&writer->streams), *next; stream;
	     stream = next) {
		next = LIST_NEXT(stream, link);
		array_free(&stream->records);
		free(stream);
	}
	close(writer->output.fd);
	array_free(&writer->definitions.records);
	free(writer);
}

int spool_writer_fd(const struct spool_writer *writer)
{
	return writer->output.fd;
}

int spool_error(const struct spool_writer *writer)
{
	return writer->output.error;
}

uint64_t spool_dropped_events(const struct spool_writer *writer)
{
	return writer->output.dropped_events;
}

/** @param prefix An event's time difference, or the size of a definition's text. */
static inline void put_record(struct spool_stream *stream, enum spool_kind kind, uint64_t prefix,
			      const uint64_t *fields)
{
	uint8_t *start = stream->records.items, *position = start + stream->records.count;
	*position++ = (uint8_t)kind;
	position = varint_put(position, prefix);
	for (unsigned i = 0, count = record_shapes[kind].field_count; i < count; i++)
		position = varint_put(position, fields[i]);
	stream->records.count = (size_t)(position - start);
	stream->record_count++;
}

void spool_define(struct spool_writer *writer, enum spool_kind kind, const uint64_t *fields,
		  const void *text, size_t text_size)
{
	struct spool_stream *stream = &writer->definitions;
	text_size = record_shapes[kind].has_text ? min_u64(text_size, MAX_TEXT_SIZE) : 0;
	array_reserve(&stream->records, stream->records.count + SPOOL_RECORD_MAX_SIZE);
	put_record(stream, kind, text_size, fields);
	bytes_append(&stream->records, text, text_size);
	if (stream->records.count >= BLOCK_SIZE)
		add_to_batch(writer, stream);
}

struct spool_stream *spool_stream_open(struct spool_writer *writer, uint32_t id)
{
	struct spool_stream *stream = xcalloc(1, sizeof(*stream));
	stream->writer = writer;
	stream->id = id;
	LIST_INSERT_HEAD(&writer->streams, stream, link);
	return stream;
}

void spool_stream_close(struct spool_stream *stream)
{
	if (!stream)
		return;
	end_block(stream);
	LIST_REMOVE(stream, link);
	array_free(&stream->records);
	free(stream);
}

__attribute__((noinline)) static void make_room(struct spool_stream *stream)
{
	struct bytes *records = &stream->records;
	if (records->capacity >= BLOCK_SIZE) {
		end_block(stream);
		return;
	}
	records->capacity = max_u64(2 * records->capacity, FIRST_BUFFER_SIZE);
	records->items = xreallocarray(records->items, records->capacity, 1);
}

void spool_event(struct spool_stream *stream, enum spool_kind kind, uint64_t time,
		 const uint64_t *fields)
{
	if (unlikely(stream->records.capacity - stream->records.count < SPOOL_RECORD_MAX_SIZE))
		make_room(stream);
	uint64_t difference = time > stream->last_time ? time - stream->last_time : 0;
	stream->last_time += difference;
	put_record(stream, kind, difference, fields);
}
