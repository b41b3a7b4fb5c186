/* From the spool's code addresses to functions, lines and calling contexts. */
#pragma once

#include "writer/convert/core/trace.h"

/** Gives every code address its frames. */
void trace_resolve_addresses(struct trace *trace);
/** Adds a note if --python was given in vain. */
void trace_check_python(struct trace *trace);
/** Gives every node its calling context. */
void trace_build_contexts(struct trace *trace);
