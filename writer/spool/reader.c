#include "writer/spool/reader.h"

#include <errno.h>
#include <sys/stat.h>

#define WINDOW_SIZE MIB
#define RECORD_MIN_SIZE 2

struct scan {
	struct spool_reader *reader;
	const struct spool_visitor *visitor;
	uint64_t file_size;
	struct bytes window;
	uint64_t window_offset;
	/* What the next block should say, and what was found whole so far. */
	uint64_t next_sequence, next_event;
	uint64_t whole_blocks, whole_events, whole_bytes;
	int error;
};

/** @return 0 or an errno. */
static int read_at(int fd, struct bytes *buffer, size_t size, uint64_t offset)
{
	array_reserve(buffer, size);
	for (buffer->count = 0; buffer->count < size;) {
		ssize_t result = pread(fd, buffer->items + buffer->count, size - buffer->count,
				       (off_t)(offset + buffer->count));
		if (result > 0)
			buffer->count += (size_t)result;
		else if (result == 0)
			return ENODATA;
		else if (errno != EINTR)
			return errno;
	}
	return 0;
}

/** Offsets never fall. @return The bytes, until the next call; NULL if the file lacks them. */
static const uint8_t *peek(struct scan *scan, uint64_t offset, size_t size)
{
	if (scan->error || offset + size > scan->file_size)
		return NULL;
	if (offset + size > scan->window_offset + scan->window.count) {
		size_t wanted = min_u64(max_u64(size, WINDOW_SIZE), scan->file_size - offset);
		scan->window_offset = offset;
		scan->error = read_at(scan->reader->fd, &scan->window, wanted, offset);
		if (scan->error)
			return NULL;
		if (scan->visitor->progress)
			scan->visitor->progress(scan->visitor->context, offset, scan->file_size);
	}
	return scan->window.items + (offset - scan->window_offset);
}

/** @param prefix The size of a definition's text, or an event's time difference. */
static inline bool get_record(struct span *span, struct spool_record *record, uint64_t *prefix)
{
	if (span->position == span->end)
		return false;
	record->kind = *span->position++;
	struct record_shape shape = record_shapes[record->kind];
	if (!shape.known || !varint_get(span, prefix))
		return false;
	for (unsigned i = 0; i < shape.field_count; i++) {
		if (!varint_get(span, &record->fields[i]))
			return false;
	}
	return true;
}

static bool visit_definitions(const struct spool_visitor *visitor, struct span span)
{
	while (span.position != span.end) {
		struct spool_record record = { 0 };
		uint64_t size;
		if (!get_record(&span, &record, &size) ||
		    record.kind >= SPOOL_DEFINITION_KINDS_END ||
		    size > (size_t)(span.end - span.position))
			return false;
		record.text = (const char *)span.position;
		record.text_size = size;
		span.position += size;
		visitor->definition(visitor->context, &record);
	}
	return true;
}

static void index_block(struct spool_reader *reader, const struct block_header *header,
			uint64_t offset)
{
	uint64_t number = hash_map_get(&reader->stream_by_id, header->stream, 0);
	if (!number) {
		array_append(&reader->streams, (struct spool_stream_index){ .id = header->stream });
		number = reader->streams.count;
		hash_map_put(&reader->stream_by_id, header->stream, 0, number);
	}
	struct spool_stream_index *stream = &reader->streams.items[number - 1];
	uint8_t entry[2 * VARINT_MAX_SIZE];
	uint8_t *end = varint_put(varint_put(entry, offset - stream->last_offset), header->size);
	bytes_append(&stream->blocks, entry, (size_t)(end - entry));
	stream->last_offset = offset;
	stream->event_count += header->count;
}

static bool is_next_header(const struct scan *scan, const struct block_header *header)
{
	return !memcmp(header->magic, BLOCK_MAGIC, sizeof(header->magic)) &&
	       header->checksum == HEADER_CHECKSUM(header) && header->size <= BLOCK_MAX_SIZE &&
	       header->count <= header->size / RECORD_MIN_SIZE &&
	       header->sequence >= scan->next_sequence && header->sequence < INT64_MAX &&
	       header->events_before >= scan->next_event && header->events_before < INT64_MAX;
}

static void scan_block(struct scan *scan, const struct block_header *header, uint64_t offset)
{
	scan->next_sequence = header->sequence + 1;
	scan->next_event = header->events_before + block_event_count(header);
	const uint8_t *records = peek(scan, offset + sizeof(*header), header->size);
	if (!records || spool_checksum(records, header->size) != header->records_checksum)
		return;
	/* A gap is marked by a block of its own. */
	scan->reader->has_gaps |= block_event_count(header) == 1 && *records == SPOOL_GAP;
	if (header->stream != SPOOL_DEFINITIONS)
		index_block(scan->reader, header, offset);
	else if (!visit_definitions(scan->visitor,
				    (struct span){ records, records + header->size }))
		return;
	scan->whole_blocks++;
	scan->whole_events += block_event_count(header);
	scan->whole_bytes += sizeof(*header) + header->size;
}

static void scan_blocks(struct scan *scan)
{
	struct block_header header;
	uint64_t offset = sizeof(struct spool_header);
	for (const uint8_t *bytes; (bytes = peek(scan, offset, sizeof(header)));) {
		memcpy(&header, bytes, sizeof(header));
		if (is_next_header(scan, &header)) {
			scan_block(scan, &header, offset);
			offset += sizeof(header) + header.size;
		} else {
			offset++;
		}
	}
}

static enum spool_status scan_file(struct scan *scan)
{
	struct spool_header header = { 0 };
	size_t size = min_u64(sizeof(header), scan->file_size);
	const uint8_t *bytes = size ? peek(scan, 0, size) : NULL;
	if (bytes)
		memcpy(&header, bytes, size);
	bool has_magic = !memcmp(header.magic, SPOOL_MAGIC, min_u64(size, sizeof(header.magic)));
	if (has_magic && size == sizeof(header) && header.checksum == HEADER_CHECKSUM(&header)) {
		scan->reader->version = header.version;
		if (header.version > SPOOL_VERSION)
			return SPOOL_TOO_NEW;
		scan->whole_bytes = size;
	}
	scan_blocks(scan);
	if (scan->error)
		return SPOOL_UNREADABLE;
	return has_magic || scan->whole_blocks ? SPOOL_READABLE : SPOOL_FOREIGN;
}

enum spool_status spool_reader_init(struct spool_reader *reader, int fd,
				    const struct spool_visitor *visitor)
{
	*reader = (struct spool_reader){ .fd = fd };
	struct stat file;
	if (fstat(fd, &file) < 0)
		return SPOOL_UNREADABLE;
	if (!S_ISREG(file.st_mode))
		return SPOOL_FOREIGN;
	struct scan scan = { .reader = reader,
			     .visitor = visitor,
			     .file_size = (uint64_t)file.st_size };
	enum spool_status status = scan_file(&scan);
	array_free(&scan.window);
	reader->damage = (struct spool_damage){ .events = scan.next_event - scan.whole_events,
						.bytes = scan.file_size - scan.whole_bytes,
						.blocks = scan.next_sequence - scan.whole_blocks };
	errno = scan.error;
	return status;
}

void spool_reader_deinit(struct spool_reader *reader)
{
	array_for_each (stream, &reader->streams)
		array_free(&stream->blocks);
	array_free(&reader->streams);
	hash_map_free(&reader->stream_by_id);
}

void spool_cursor_init(struct spool_cursor *cursor, const struct spool_reader *reader,
		       const struct spool_stream_index *stream)
{
	const uint8_t *blocks = stream->blocks.items;
	*cursor = (struct spool_cursor){ .fd = reader->fd,
					 .blocks = { blocks, blocks + stream->blocks.count } };
}

void spool_cursor_deinit(struct spool_cursor *cursor)
{
	array_free(&cursor->buffer);
}

static bool load_next_block(struct spool_cursor *cursor)
{
	uint64_t distance, size;
	if (cursor->error || !varint_get(&cursor->blocks, &distance) ||
	    !varint_get(&cursor->blocks, &size))
		return false;
	struct block_header header;
	cursor->offset += distance;
	cursor->error = read_at(cursor->fd, &cursor->buffer, sizeof(header) + size, cursor->offset);
	if (cursor->error)
		return false;
	memcpy(&header, cursor->buffer.items, sizeof(header));
	const uint8_t *records = cursor->buffer.items + sizeof(header);
	cursor->records = (struct span){ records, records + size };
	cursor->left_in_block = header.count;
	cursor->block_time = header.base_time;
	return true;
}

bool spool_cursor_next(struct spool_cursor *cursor, struct spool_record *ret)
{
	uint64_t difference;
	while (!cursor->left_in_block || !get_record(&cursor->records, ret, &difference) ||
	       ret->kind <= SPOOL_EVENT_KINDS_START) {
		cursor->left_in_block = 0;
		if (!load_next_block(cursor))
			return false;
	}
	cursor->left_in_block--;
	cursor->block_time += difference;
	ret->time = cursor->time = max_u64(cursor->time, cursor->block_time);
	return true;
}
