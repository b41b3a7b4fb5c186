/* Bounds what a thread spends on copies of its stack, for paths that are not in the cache. */
#pragma once

#include "base/util.h"

/** @return false if the thread has copied too much of late, and must do without. */
bool copy_budget_spend(size_t bytes);

/**
 * Counts a copy for a key of the cache. If the key repeats, this wakes the writer, and at last
 * waits for it: more copies would only fill the ring and delay it.
 *
 * @return Whether it has waited, so that the path may be in the cache now.
 */
bool copy_budget_await_writer(uint64_t key, size_t bytes);
