/* Reads little-endian numbers from untrusted bytes. Past the end, every number is 0. */
#pragma once

#include <libelf.h>

#include "base/memory.h"

/** All zeros is the empty one. */
struct cursor {
	const uint8_t *bytes;
	size_t size;
};

/** @param data May be NULL. */
static inline struct cursor cursor_of(const Elf_Data *data)
{
	return data && data->d_buf ? (struct cursor){ data->d_buf, data->d_size }
				   : (struct cursor){ 0 };
}

/** Takes the next @p size bytes, or all that are left. */
static inline struct cursor cursor_take(struct cursor *cursor, uint64_t size)
{
	struct cursor part = { cursor->bytes, min_u64(size, cursor->size) };
	if (part.size) {
		cursor->bytes += part.size;
		cursor->size -= part.size;
	}
	return part;
}

static inline struct cursor cursor_from(struct cursor cursor, uint64_t offset)
{
	cursor_take(&cursor, offset);
	return cursor;
}

static inline uint64_t cursor_number(struct cursor *cursor, size_t size)
{
	struct cursor part = cursor_take(cursor, size);
	uint64_t value = 0;
	if (likely(part.size == sizeof(value))) /* With a constant size, this is one load. */
		memcpy(&value, part.bytes, sizeof(value));
	else if (part.size)
		memcpy(&value, part.bytes, min_u64(part.size, sizeof(value)));
	return value;
}

static inline uint64_t cursor_number_at(struct cursor cursor, uint64_t offset, size_t size)
{
	cursor_take(&cursor, offset);
	return cursor_number(&cursor, size);
}

/** A signed number comes in two's complement. */
static inline uint64_t cursor_leb128(struct cursor *cursor, bool is_signed)
{
	uint64_t value = 0, byte;
	unsigned shift = 0;
	do {
		byte = cursor_number(cursor, 1);
		value |= shift < 64 ? (byte & 0x7f) << shift : 0;
		shift += 7;
	} while (byte & 0x80);
	if (is_signed && byte & 0x40 && shift < 64)
		value |= UINT64_MAX << shift;
	return value;
}

/** Takes a table that starts with its length, which also tells the size of its offsets. */
static inline struct cursor cursor_take_table(struct cursor *cursor, size_t *offset_size_ret)
{
	uint64_t length = cursor_number(cursor, 4);
	*offset_size_ret = length == UINT32_MAX ? 8 : 4;
	if (length == UINT32_MAX)
		length = cursor_number(cursor, 8);
	return cursor_take(cursor, length);
}
