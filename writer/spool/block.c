#include "writer/spool/block.h"

#if HAVE_LIBDEFLATE
#include <libdeflate.h>
#else
#include <zlib.h>
#endif

#define SHAPE(name, fields, text) [SPOOL_##name] = { true, text, fields },
const struct record_shape record_shapes[UINT8_MAX + 1] = { SPOOL_DEFINITION_KINDS(SHAPE)
								   SPOOL_EVENT_KINDS(SHAPE) };

uint32_t spool_checksum(const void *bytes, size_t size)
{
#if HAVE_LIBDEFLATE
	return libdeflate_crc32(0, bytes, size);
#else
	return (uint32_t)crc32_z(0, bytes, size);
#endif
}

void bytes_append(struct bytes *bytes, const void *more, size_t size)
{
	if (!size)
		return;
	array_reserve(bytes, bytes->count + size);
	memcpy(bytes->items + bytes->count, more, size);
	bytes->count += size;
}
