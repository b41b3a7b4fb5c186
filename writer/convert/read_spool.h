/* Reads the spool's definitions into a trace, dropping those that refer to nothing. */
#pragma once

#include "writer/convert/core/trace.h"

/** trace_deinit() must follow whatever the result. */
enum spool_status trace_init(struct trace *trace, int spool_fd, _Atomic uint32_t *heartbeat);
void trace_deinit(struct trace *trace);
