/* A perf event's mapped buffer, and a cursor over its records. */
#pragma once

#include <linux/perf_event.h>
#include <sys/mman.h>

#include "base/memory.h"

#define WORD sizeof(uint64_t)

struct perf_buffer {
	struct perf_event_mmap_page *header;
	size_t pages;	     /**< Of data. */
	uint32_t event_set;  /**< Of all its records; 0 for a CPU's buffer, which inherited sets
				share. */
	uint8_t weight_bits; /**< Of its samples. */
};

static inline size_t mapped_size(size_t pages)
{
	return (pages + 1) * (size_t)getpagesize();
}

/** An unwritable buffer is never full and cannot be read. @return false, with errno set. */
static inline bool perf_buffer_map(struct perf_buffer *buffer, int fd, size_t pages, bool writable)
{
	void *memory = mmap(NULL, mapped_size(pages), PROT_READ | (writable ? PROT_WRITE : 0),
			    MAP_SHARED, fd, 0);
	*buffer = (struct perf_buffer){ 0 };
	if (memory != MAP_FAILED)
		*buffer = (struct perf_buffer){ .header = memory, .pages = pages };
	return buffer->header;
}

/** Accepts one that is not mapped. */
static inline void perf_buffer_unmap(struct perf_buffer *buffer)
{
	if (buffer->header)
		munmap(buffer->header, mapped_size(buffer->pages));
	*buffer = (struct perf_buffer){ 0 };
}

/** Walks one record, which may wrap around the buffer's end. Past the record it reads zeros. */
struct cursor {
	const char *data;
	uint64_t mask, position, end;
};

static inline uint64_t take_word(struct cursor *cursor)
{
	uint64_t word = 0;
	if (cursor->position + WORD <= cursor->end) {
		memcpy(&word, cursor->data + (cursor->position & cursor->mask), WORD);
		cursor->position += WORD;
	}
	return word;
}

static inline void take_pair(struct cursor *cursor, int32_t *first, int32_t *second)
{
	union {
		uint64_t word;
		int32_t halves[2];
	} pair = { take_word(cursor) };
	*first = pair.halves[0];
	*second = pair.halves[1];
}

/** Steps over up to @p size bytes. @return A cursor for just those. */
static inline struct cursor take_part(struct cursor *cursor, uint64_t size)
{
	struct cursor part = *cursor;
	cursor->position += min_u64(size, cursor->end - cursor->position);
	part.end = cursor->position;
	return part;
}

static inline size_t part_size(struct cursor part)
{
	return part.end - part.position;
}

/** @return The end of the copy. */
static inline char *copy_part(char *to, struct cursor part)
{
	size_t start = part.position & part.mask, size = part_size(part);
	size_t first = min_u64(size, part.mask + 1 - start);
	memcpy(to, part.data + start, first);
	memcpy(to + first, part.data, size - first);
	return to + size;
}

/** All records that are complete. */
static inline struct cursor perf_buffer_unread(const struct perf_buffer *buffer)
{
	size_t page_size = (size_t)getpagesize();
	return (struct cursor){
		.data = (const char *)buffer->header + page_size,
		.mask = buffer->pages * page_size - 1,
		.position = buffer->header->data_tail,
		.end = __atomic_load_n(&buffer->header->data_head, __ATOMIC_ACQUIRE),
	};
}

/** @return false after the last one. */
static inline bool take_record(struct cursor *unread, struct perf_event_header *header_ret,
			       struct cursor *body_ret)
{
	uint64_t word = take_word(unread);
	memcpy(header_ret, &word, sizeof(word));
	if (header_ret->size < WORD)
		return false;
	*body_ret = take_part(unread, header_ret->size - WORD);
	return true;
}

/** Lets the kernel overwrite all before @p position. */
static inline void perf_buffer_consume(struct perf_buffer *buffer, uint64_t position)
{
	__atomic_store_n(&buffer->header->data_tail, position, __ATOMIC_RELEASE);
}

/** @return The number in a PERF_RECORD_LOST. */
static inline uint64_t take_lost_count(struct cursor *body)
{
	take_word(body); /* id */
	return take_word(body);
}
