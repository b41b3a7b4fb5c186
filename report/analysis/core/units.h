/* Quantities as people read them. A result lasts until the end of the calling expression. */
#pragma once

#include "base/util.h"

struct phrase {
	char text[32];
};

/** "1.25 s", "310 ms" */
struct phrase say_time(uint64_t nanoseconds);
/** "512 B", "1.50 MiB" */
struct phrase say_bytes(uint64_t bytes);
/** "12,345" */
struct phrase say_count(uint64_t count);
/** "12.5%" */
struct phrase say_share(double share);

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}
