/* Opens a finished archive and reads its definitions. stream.h then reads its events. */
#pragma once

#include "otf2/trace.h"

/** @param path A trace's folder or its anchor file. @return NULL after printing an error. */
struct trace *trace_open(const char *path);
void trace_close(struct trace *trace);
