/* Limits the rate at which a thread copies its stack, for call paths that are not cached. */
#pragma once

#include "base/util.h"

/** @return false if the thread has copied too much recently, and must do without. */
bool stack_throttle_admit(size_t bytes);

/**
 * Counts a copy for a key of the cache. If the key repeats, this wakes the writer, and at last
 * waits for it: more copies would only fill the ring and delay it.
 *
 * @return Whether it has waited, so that the call path may be in the cache now.
 */
bool stack_throttle_await_writer(uint64_t key, size_t bytes);
