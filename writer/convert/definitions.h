/* Each family of the spool's definitions has a file, which lists its readers. */
#pragma once

#include "writer/convert/trace.h"

/** Indexed by kind. */
typedef void (*const definition_family[SPOOL_DEFINITION_KINDS_END])(
	struct trace *trace, const struct spool_record *record);

extern definition_family run_definitions, location_definitions, code_definitions, io_definitions,
	metric_definitions;

/** Call it after the last definition. */
void locations_complete(struct trace *trace);

static inline uint32_t name_of(struct trace *trace, const struct spool_record *record)
{
	return trace_bytes(trace, record->text, record->text_size);
}
