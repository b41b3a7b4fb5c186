#include "writer/spool/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/queue.h>

#include "writer/spool/output.h"

#define FIRST_BUFFER_SIZE 256
#define BLOCK_SIZE (16 * KIB)
#define BATCH_SIZE MIB
#define RESERVE_SIZE 512
#define MAX_RESERVED_PROPERTY 128
#define MAX_TEXT_SIZE (BLOCK_MAX_SIZE - BLOCK_SIZE - SPOOL_RECORD_MAX_SIZE)

struct spool_stream {
	struct bytes records;
	uint32_t record_count, id;
	uint64_t base_time, last_time;
	uint64_t block_count;
	bool is_provisional;
	struct spool_writer *writer;
	LIST_ENTRY(spool_stream) link;
};

struct spool_writer {
	struct spool_stream definitions;
	LIST_HEAD(, spool_stream) streams;
	struct bytes batch, provisional;
	bool has_provisional; /**< The file has. */
	uint64_t size;	      /**< Of the blocks that have ended. */
	struct spool_output output;
	uint64_t reserve_offset, reserve_sequence, stated_events;
};

struct spool_writer *spool_writer_create(int folder_fd, uint64_t limit)
{
	int fd = openat(folder_fd, SPOOL_FILE_NAME, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return NULL;
	/* Some parallel file systems have no locks, which is no reason not to record. */
	while (flock(fd, LOCK_EX) < 0 && errno == EINTR)
		;
	struct spool_writer *writer = xcalloc(1, sizeof(*writer));
	if (spool_output_init(&writer->output, fd, limit))
		return writer;
	int error = errno;
	unlinkat(folder_fd, SPOOL_FILE_NAME, 0);
	close(fd);
	free(writer);
	errno = error;
	return NULL;
}

static void append_block(struct bytes *to, const struct spool_stream *stream, uint64_t sequence)
{
	struct block_header header = { .stream = stream->id,
				       .size = (uint32_t)stream->records.count,
				       .count = stream->record_count,
				       .base_time = stream->base_time,
				       .sequence = sequence };
	memcpy(header.magic, BLOCK_MAGIC, sizeof(header.magic));
	bytes_append(to, &header, sizeof(header));
	bytes_append(to, stream->records.items, stream->records.count);
}

static void add_to_batch(struct spool_writer *writer, struct spool_stream *stream)
{
	if (!stream->record_count)
		return;
	if (stream->is_provisional) {
		append_block(&writer->provisional, stream, PROVISIONAL_BLOCK);
	} else {
		append_block(&writer->batch, stream, 0);
		writer->size += sizeof(struct block_header) + stream->records.count;
	}
	stream->block_count++;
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

void spool_checkpoint(struct spool_writer *writer)
{
	end_all_blocks(writer);
	if (writer->has_provisional)
		append_block(&writer->batch, &(struct spool_stream){ 0 }, PROVISIONAL_BLOCK);
	bytes_append(&writer->batch, writer->provisional.items, writer->provisional.count);
	writer->has_provisional = writer->provisional.count;
	writer->provisional.count = 0;
	spool_output_submit(&writer->output, &writer->batch);
}

double spool_fill(const struct spool_writer *writer)
{
	return (double)writer->size / (double)writer->output.file.limit;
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
	close(writer->output.file.fd);
	spool_file_deinit(&writer->output.file);
	array_free(&writer->definitions.records);
	array_free(&writer->provisional);
	free(writer);
}

int spool_writer_fd(const struct spool_writer *writer)
{
	return writer->output.file.fd;
}

int spool_error(const struct spool_writer *writer)
{
	return writer->output.file.error;
}

uint64_t spool_dropped_events(const struct spool_writer *writer)
{
	return writer->output.file.dropped_events - writer->stated_events;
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

static void put_definition(struct spool_stream *stream, enum spool_kind kind,
			   const uint64_t *fields, const void *text, size_t text_size)
{
	array_reserve(&stream->records, stream->records.count + SPOOL_RECORD_MAX_SIZE);
	put_record(stream, kind, text_size, fields);
	bytes_append(&stream->records, text, text_size);
}

void spool_define(struct spool_writer *writer, enum spool_kind kind, const uint64_t *fields,
		  const void *text, size_t text_size)
{
	/* A definition that is held back may never be written, but the count of drops is. */
	if (kind == SPOOL_LOSS && writer->output.file.in_gap) {
		writer->output.file.dropped_events += fields[0];
		return;
	}
	struct spool_stream *stream = &writer->definitions;
	put_definition(stream, kind, fields, text,
		       record_shapes[kind].has_text ? min_u64(text_size, MAX_TEXT_SIZE) : 0);
	if (stream->records.count >= BLOCK_SIZE)
		add_to_batch(writer, stream);
}

static void pad_to_reserve_size(struct spool_stream *stream)
{
	static const char zeros[RESERVE_SIZE];
	/* More than 127 bytes are always left, so the size takes two bytes, after one of kind. */
	put_definition(stream, SPOOL_PADDING, NULL, zeros,
		       RESERVE_SIZE - stream->records.count - 3);
}

bool spool_begin(struct spool_writer *writer)
{
	spool_writer_finish(writer);
	uint64_t offset = writer->output.file.size;
	writer->reserve_sequence = writer->output.file.block_count;
	pad_to_reserve_size(&writer->definitions);
	spool_writer_finish(writer);
	errno = writer->output.file.held.count ? writer->output.file.error : 0;
	writer->reserve_offset = errno ? 0 : offset;
	return writer->reserve_offset;
}

void spool_state_failure(struct spool_writer *writer, const char *property)
{
	if (!writer->reserve_offset)
		return;
	uint64_t dropped = writer->output.file.dropped_events;
	struct spool_stream stream = { .id = SPOOL_DEFINITIONS };
	put_definition(&stream, SPOOL_LOSS, &dropped, SPOOL_FAILURE_SENTENCE,
		       strlen(SPOOL_FAILURE_SENTENCE));
	if (property)
		put_definition(&stream, SPOOL_PROPERTY, NULL, property,
			       strnlen(property, MAX_RESERVED_PROPERTY));
	pad_to_reserve_size(&stream);
	struct bytes block = { 0 };
	append_block(&block, &stream, writer->reserve_sequence);
	if (spool_file_rewrite(&writer->output.file, &block, writer->reserve_offset))
		writer->stated_events = dropped;
	array_free(&block);
	array_free(&stream.records);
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

struct spool_stream *spool_stream_open_provisional(const struct spool_stream *stream)
{
	struct spool_stream *provisional = spool_stream_open(stream->writer, stream->id);
	provisional->is_provisional = true;
	return provisional;
}

struct spool_mark spool_mark(const struct spool_stream *stream)
{
	return (struct spool_mark){ .block = stream->block_count,
				    .time = stream->last_time,
				    .size = (uint32_t)stream->records.count,
				    .count = stream->record_count };
}

bool spool_can_rewind(const struct spool_stream *stream, const struct spool_mark *mark)
{
	return stream->block_count == mark->block;
}

void spool_rewind(struct spool_stream *stream, const struct spool_mark *mark)
{
	stream->last_time = mark->time;
	stream->records.count = mark->size;
	stream->record_count = mark->count;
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
