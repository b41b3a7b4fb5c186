/* Text as a trace's readers and its user need it. Results are allocated. */
#pragma once

#include <inttypes.h>

#include "base/memory.h"

/** Valid UTF-8, other bytes and zeros as \xNN. Past @p limit bytes, "..." stands for the rest. */
char *text_escape(const char *text, size_t size, size_t limit);
/** Such as "1.5 MiB". */
char *text_size(uint64_t bytes);
/** Such as "1 thread" or "2 threads". */
#define COUNTED(count, one, many) (uint64_t)(count), (count) == 1 ? (one) : (many)
#define COUNTED_FORMAT "%" PRIu64 " %s"
