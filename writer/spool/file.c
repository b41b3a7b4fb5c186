#include "writer/spool/file.h"

#include <errno.h>

#include "base/clock.h"
#include "writer/spool/room.h"

#define MAX_HELD_BYTES (64 * MIB)
/* A parallel file system asks its servers for the free space. */
#define CHECK_IN_GAP_NS (100 * NS_PER_MS)
#define CHECKS_PER_SHARE 64

/** @return How much was written; if not all, errno is set. */
static size_t write_at(int fd, const void *bytes, size_t size, uint64_t offset)
{
	size_t done = 0;
	while (done < size) {
		ssize_t result =
			pwrite(fd, (const char *)bytes + done, size - done, (off_t)(offset + done));
		if (result > 0) {
			done += (size_t)result;
		} else if (result == 0) {
			errno = ENOSPC;
			break;
		} else if (errno != EINTR) {
			break;
		}
	}
	return done;
}

static void check_room(struct spool_file *file)
{
	uint64_t room = room_beside(file->fd);
	room = min_u64(room, UINT64_MAX / 2 / SPOOL_SHARE);
	file->max_size = min_u64((room / file->sharers + file->size) / SPOOL_SHARE, file->limit);
	file->checked_at = clock_read(CLOCK_MONOTONIC);
	file->size_at_check = file->size;
}

bool spool_file_init(struct spool_file *file, int fd, uint64_t limit)
{
	struct spool_header header = { .version = SPOOL_VERSION };
	memcpy(header.magic, SPOOL_MAGIC, sizeof(header.magic));
	header.checksum = HEADER_CHECKSUM(&header);
	*file = (struct spool_file){
		.fd = fd, .size = sizeof(header), .limit = limit, .sharers = room_sharers(fd)
	};
	check_room(file);
	return write_at(fd, &header, sizeof(header), 0) == sizeof(header);
}

void spool_file_deinit(struct spool_file *file)
{
	array_free(&file->held);
	array_free(&file->provisional);
	hash_map_free(&file->cut_streams);
}

static struct block_header header_at(const struct bytes *blocks, size_t at)
{
	struct block_header header;
	memcpy(&header, blocks->items + at, sizeof(header));
	return header;
}

static void seal(struct bytes *blocks, size_t at, struct block_header header)
{
	uint8_t *block = blocks->items + at;
	header.records_checksum = spool_checksum(block + sizeof(header), header.size);
	header.checksum = HEADER_CHECKSUM(&header);
	memcpy(block, &header, sizeof(header));
}

static void truncate_to(struct spool_file *file, uint64_t size)
{
	while (size < file->extent && ftruncate(file->fd, (off_t)size) < 0 && errno == EINTR)
		;
	file->extent = size;
}

/**
 * Writes whole blocks while the file stays within @p max_size, and the provisional ones after them.
 *
 * @return How many bytes of @p blocks.
 */
static size_t write_blocks(struct spool_file *file, struct bytes *blocks, uint64_t max_size)
{
	/* In one write, so that a kill finds either the old provisional blocks or the new. */
	size_t lasting = blocks->count, size = 0;
	bytes_append(blocks, file->provisional.items, file->provisional.count);
	for (uint64_t sequence = file->block_count, events = file->event_count;
	     size < blocks->count; sequence++) {
		struct block_header header = header_at(blocks, size);
		if (file->size + size + sizeof(header) + header.size > max_size)
			break;
		header.sequence = sequence;
		header.events_before = events;
		seal(blocks, size, header);
		events += block_event_count(&header);
		size += sizeof(header) + header.size;
	}
	size_t written = write_at(file->fd, blocks->items, size, file->size), whole = 0;
	bool is_complete = written == blocks->count;
	blocks->count = lasting;
	file->extent = max_u64(file->extent, file->size + written);
	uint64_t end = file->size + written;
	if (written < lasting)
		file->error = written < size ? errno : ENOSPC;
	while (whole < min_u64(written, lasting)) {
		struct block_header header = header_at(blocks, whole);
		if (whole + sizeof(header) + header.size > written)
			break;
		whole += sizeof(header) + header.size;
		file->block_count++;
		file->event_count += block_event_count(&header);
	}
	file->size += whole;
	/* A reader would count the events of half a block as lost a second time. */
	truncate_to(file, is_complete ? end : file->size);
	return whole;
}

static void set_aside(struct spool_file *file, const struct bytes *blocks, size_t from)
{
	for (size_t at = from, size; at < blocks->count; at += size) {
		struct block_header header = header_at(blocks, at);
		size = sizeof(header) + header.size;
		file->in_gap = true;
		file->latest_time = max_u64(file->latest_time, header.base_time);
		file->dropped_events += block_event_count(&header);
		if (file->held.count + size > MAX_HELD_BYTES)
			file->has_ended = true;
		if (file->has_ended)
			array_free(&file->held);
		else if (header.stream == SPOOL_DEFINITIONS)
			bytes_append(&file->held, blocks->items + at, size);
		else
			hash_map_put(&file->cut_streams, header.stream, 0, 1);
	}
}

/** Adds a GAP for each stream that has lost events to the blocks that are held. */
static void mark_gaps(struct spool_file *file)
{
	uint8_t record[SPOOL_RECORD_MAX_SIZE] = { SPOOL_GAP, 0 };
	size_t size = (size_t)(varint_put(record + 2, file->latest_time) - record);
	hash_map_for_each (entry, &file->cut_streams) {
		struct block_header header = { .stream = (uint32_t)entry->key[0],
					       .size = (uint32_t)size,
					       .count = 1 };
		memcpy(header.magic, BLOCK_MAGIC, sizeof(header.magic));
		bytes_append(&file->held, &header, sizeof(header));
		bytes_append(&file->held, record, size);
	}
	hash_map_free(&file->cut_streams);
}

/** @return Whether all of it has been written. */
static bool write_held(struct spool_file *file, uint64_t max_size)
{
	mark_gaps(file);
	size_t written = write_blocks(file, &file->held, max_size);
	file->held.count -= written;
	if (written)
		memmove(file->held.items, file->held.items + written, file->held.count);
	return !file->held.count;
}

/** Only with room to spare, so that gaps do not come and go with each batch. */
static void try_to_end_gap(struct spool_file *file, bool is_final)
{
	if (!is_final && clock_read(CLOCK_MONOTONIC) < file->checked_at + CHECK_IN_GAP_NS)
		return;
	check_room(file);
	if (file->size + file->held.count <= file->max_size / 4 * 3)
		file->in_gap = !write_held(file, file->max_size);
}

static void take_provisional(struct spool_file *file, struct bytes *batch)
{
	size_t kept = 0;
	for (size_t at = 0, size; at < batch->count; at += size) {
		struct block_header header = header_at(batch, at);
		size = sizeof(header) + header.size;
		if (header.sequence != PROVISIONAL_BLOCK) {
			memmove(batch->items + kept, batch->items + at, kept == at ? 0 : size);
			kept += size;
		} else if (header.count) {
			bytes_append(&file->provisional, batch->items + at, size);
		} else {
			file->provisional.count = 0;
		}
	}
	batch->count = kept;
}

void spool_file_append(struct spool_file *file, struct bytes *batch, bool is_final)
{
	take_provisional(file, batch);
	if (is_final)
		file->provisional.count = 0;
	if (file->in_gap && !file->has_ended)
		try_to_end_gap(file, is_final);
	else if (!file->has_ended && batch->count &&
		 (file->size - file->size_at_check > file->max_size / CHECKS_PER_SHARE ||
		  clock_read(CLOCK_MONOTONIC) > file->checked_at + 10 * NS_PER_S))
		check_room(file);
	set_aside(file, batch, file->in_gap ? 0 : write_blocks(file, batch, file->max_size));
	batch->count = 0;
	if (is_final && file->in_gap && !file->has_ended)
		write_held(file, file->size + min_u64(min_u64(room_beside(file->fd), file->limit),
						      UINT64_MAX / 2) /
						      2);
}

bool spool_file_rewrite(const struct spool_file *file, struct bytes *block, uint64_t offset)
{
	seal(block, 0, header_at(block, 0));
	return write_at(file->fd, block->items, block->count, offset) == block->count;
}
