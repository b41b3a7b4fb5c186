/*
 * The thread that has a vendor's library hand over its buffers at intervals. It takes no signal,
 * and does not keep the process alive. A child forked after its start must call none of these.
 */
#pragma once

#include <stdbool.h>

/** Call it once, after tracer_connect(). @param flush Returns whether to go on. */
void flusher_start(const char *thread_name, bool (*flush)(void));
/** No flush begins after this. It waits for nothing. */
void flusher_stop(void);
/** Stops it, and waits for a flush that has begun. @return false if that hangs. */
bool flusher_finish(void);
