/* Reads what the program's arguments point to. The pointers need not be valid. */
#pragma once

#include "base/util.h"

/**
 * Copies what is readable of a path, made absolute if @p folder is AT_FDCWD.
 *
 * @param to Has RECORD_MAX_PATH bytes.
 * @return The size with the zero.
 */
size_t path_copy(char *to, int folder, const char *path);
/** The bytes that an array of struct iovec describes. */
int64_t vector_size(long address, long count);
/** What an optional pointer to an offset holds, or NO_OFFSET. */
int64_t offset_at(long address);
