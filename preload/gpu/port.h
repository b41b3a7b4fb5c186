/* The port, for a library that a vendor's runtime loads. Nothing in one may print or exit. */
#pragma once

#include <errno.h>

#include "protocol/accelerator_api.h"

static inline void cleanup_errno(const int *saved)
{
	errno = *saved;
}

/** For each function that the program's threads enter. */
#define KEEP_ERRNO __attribute__((cleanup(cleanup_errno), unused)) const int saved_errno = errno

/* Set by port_open(). */
extern const struct accelerator_api *tracer;
/** How many such libraries this process may load, this one included. */
extern unsigned port_library_count;

/** @return false if this process does not record that source. */
bool port_open(enum accelerator source);
/** Adds a sentence to the summary. */
void note(const char *format, ...) PRINTF_LIKE(1);
