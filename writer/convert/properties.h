/* What the anchor file says about the run. All of it must fit into 256 KiB. */
#pragma once

#include "writer/convert/core/trace.h"

void write_properties(const struct trace *trace, OTF2_Archive *archive);
