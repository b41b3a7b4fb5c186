/* Links a library that a vendor's runtime loads to the preloaded one. It must not print or exit. */
#pragma once

#include "preload/runtime/util.h"
#include "protocol/accelerator_api.h"

/* Set by tracer_connect(). */
extern const struct accelerator_api *tracer;
/** How many such libraries this process may load, this one included. */
extern unsigned tracer_library_count;

/** @return false if this process does not record that accelerator. */
bool tracer_connect(enum accelerator accelerator);
/** Adds a sentence to the summary. */
void tracer_note(const char *format, ...) PRINTF_LIKE(1);
