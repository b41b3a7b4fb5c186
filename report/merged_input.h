/* The trace that the user has named, which may be a folder of ranks' traces. */
#pragma once

#include "otf2/trace.h"

/** Like trace_open(), but merges a folder of traces into a temporary one first. */
struct trace *open_input(const char *path);
/** Call it once all traces are closed. */
void remove_merged_inputs(void);
