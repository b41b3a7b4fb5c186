#pragma once

#include "otf2/trace.h"

/** Fills the arrays of a trace whose OTF2 reader is open. */
OTF2_ErrorCode definitions_read(struct trace *trace);
