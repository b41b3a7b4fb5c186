/* Links a library that a vendor's runtime loads to the preloaded one. It must not print or exit. */
#pragma once

#include "preload/runtime/util.h"
#include "protocol/accelerator_api.h"

/** Set by tracer_connect(). */
extern const struct accelerator_api *tracer;

/** @return false if this process does not record that accelerator. */
bool tracer_connect(enum accelerator accelerator);
/** Adds a sentence to the summary. */
void tracer_note(const char *format, ...) PRINTF_LIKE(1);

/*
 * The thread that has a vendor's library hand over its buffers at intervals. It takes no signal,
 * and does not keep the process alive. A child forked after its start must call none of these.
 */
/** Call it once, after tracer_connect(). @param flush Returns whether to go on. */
void flusher_start(const char *thread_name, bool (*flush)(void));
/** No flush begins after this. It waits for nothing. */
void flusher_stop(void);
/** Stops it, and waits for a flush that has begun. @return false if that hangs. */
bool flusher_finish(void);
