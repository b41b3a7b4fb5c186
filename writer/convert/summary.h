/* The closing lines: where the trace is, what it holds and lacks, and how to look at it. */
#pragma once

#include "writer/convert/core/trace.h"

void print_summary(const struct trace *trace, const char *folder_name, uint64_t size);
