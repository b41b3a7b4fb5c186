/* I/O operations that have begun, kept by handle and match until some location ends them. */
#pragma once

#include "otf2/stream.h"

enum {
	MODE_BITS = 2,
	MODE_MASK = (1 << MODE_BITS) - 1,
};

struct transfer {
	uint64_t match, start;
	uint32_t handle;
	uint8_t mode;
};

static inline struct transfer transfer_begun_by(const struct event *event, uint64_t time)
{
	return (struct transfer){
		.match = event->match, .start = time, .handle = event->id, .mode = event->mode
	};
}

static inline void keep_transfer(struct hash_map *pending, struct transfer transfer)
{
	hash_map_put(pending, transfer.handle, transfer.match,
		     (transfer.start + 1) << MODE_BITS | (transfer.mode & MODE_MASK));
}

/** @return false if the beginning lies before the window. */
static inline bool take_kept_transfer(struct hash_map *pending, const struct event *end,
				      struct transfer *ret)
{
	uint64_t kept = hash_map_get(pending, end->id, end->match);
	if (!kept)
		return false;
	hash_map_remove(pending, end->id, end->match);
	*ret = transfer_begun_by(end, (kept >> MODE_BITS) - 1);
	ret->mode = kept & MODE_MASK;
	return true;
}
