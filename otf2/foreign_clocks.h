/* Corrects the clocks in another tool's trace, as lo2s-merge has done in those of lo2s. */
#pragma once

#include "otf2/trace.h"

/** Reads an MPI trace once, and sets its processes' corrections. @return false after an error. */
bool correct_foreign_clocks(struct trace *trace);
