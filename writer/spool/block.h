/* The spool's bytes, as its writer and its reader share them. See docs/spool-format.md. */
#pragma once

#include "base/memory.h"
#include "protocol/spool_format.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "headers are stored as they are");

#define SPOOL_MAGIC "LO2SPOOL"
#define BLOCK_MAGIC "\xb1\x0c\xf5\x9e"
#define BLOCK_MAX_SIZE (64 * MIB)
#define VARINT_MAX_SIZE 10
/** The sequence of a provisional block, until it is written. An empty one drops the earlier ones.
 */
#define PROVISIONAL_BLOCK UINT64_MAX
/** A kind, a time or the size of a text, and the fields. */
#define SPOOL_RECORD_MAX_SIZE (1 + VARINT_MAX_SIZE * (1 + SPOOL_MAX_FIELDS))

struct spool_header {
	char magic[8];
	uint32_t version;
	uint32_t checksum; /**< Tells a damaged version from a newer one. */
};

struct block_header {
	char magic[4];
	uint32_t stream;
	uint32_t size; /**< Of the records that follow. */
	uint32_t count;
	uint64_t base_time;
	uint64_t sequence;	/**< How many blocks the file has before this one. */
	uint64_t events_before; /**< In those blocks, so that a gap can be counted exactly. */
	uint32_t records_checksum;
	uint32_t checksum;
};

struct record_shape {
	bool known, has_text;
	uint8_t field_count;
};

struct bytes {
	uint8_t *items;
	size_t count, capacity;
};

extern const struct record_shape record_shapes[UINT8_MAX + 1];

uint32_t spool_checksum(const void *bytes, size_t size);
/** The checksum of a header, which covers all that precedes it. */
#define HEADER_CHECKSUM(header) spool_checksum(header, sizeof(*(header)) - sizeof(uint32_t))

void bytes_append(struct bytes *bytes, const void *more, size_t size);

static inline uint32_t block_event_count(const struct block_header *header)
{
	return header->stream == SPOOL_DEFINITIONS ? 0 : header->count;
}

/** @return The end of the number. */
static inline uint8_t *varint_put(uint8_t *position, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*position++ = (uint8_t)(value | 0x80);
	*position++ = (uint8_t)value;
	return position;
}

struct span {
	const uint8_t *position, *end;
};

/** @return false if the number is cut short or too long. */
static inline bool varint_get(struct span *span, uint64_t *ret)
{
	uint64_t value = 0;
	for (unsigned shift = 0; shift < 64 && span->position != span->end; shift += 7) {
		uint8_t byte = *span->position++;
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80) {
			*ret = value;
			return true;
		}
	}
	return false;
}
