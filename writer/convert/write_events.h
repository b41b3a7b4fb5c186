/* Writes the events of all locations, several at a time. */
#pragma once

#include "otf2/archive.h"
#include "writer/convert/core/trace.h"

/** Adds to the trace's totals. */
void write_locations(struct trace *trace, struct archive *archive);
