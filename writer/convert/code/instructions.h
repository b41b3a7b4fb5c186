/* Finding instructions only reads the trace, so it can run beside the search for functions. */
#pragma once

#include "writer/convert/core/trace.h"
#include "writer/symbols/symbols.h"

/** All zeros is none. */
struct instructions {
	struct found_instruction *by_address;
	const char *failure;
};

void instructions_find(struct instructions *found, const struct trace *trace);
/** Gives them to their addresses, and frees them. */
void instructions_adopt(struct instructions *found, struct trace *trace);

static inline struct binary_description describe_dso(const struct dso *dso)
{
	return (struct binary_description){ .path = dso->path,
					    .build_id = dso->build_id,
					    .image = dso->image,
					    .image_size = dso->image_size,
					    .copy_path = dso->copy.path };
}
