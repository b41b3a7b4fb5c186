/* Opens a finished archive and reads its definitions. stream.h then reads its events. */
#pragma once

#include "otf2/trace.h"

/** @param path A trace's folder or its anchor file. @return NULL after printing an error. */
struct trace *trace_open(const char *path);
/** Those that a trace of lo2s with MPI has. */
struct unpaired_references trace_unpaired_references(const struct trace *trace);
void trace_close(struct trace *trace);
