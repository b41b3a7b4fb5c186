/* Finds the calling thread's call path in the cache, or sends its stack to the writer. */
#pragma once

#include "protocol/call_path_cache.h"

/**
 * The caller's next record must carry the result.
 *
 * @param tag Anything that tells this use from others at the same stack pointer.
 * @return An id, CALL_PATH_SENT or CALL_PATH_UNKNOWN.
 */
uint64_t call_path_identify(uint64_t tag, size_t max_stack_bytes);

/** Call it when code has been unloaded, as its addresses may come to mean something else. */
void call_paths_forget(void);
