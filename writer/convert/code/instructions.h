/* Finding instructions only reads the trace, so it can run beside the search for functions. */
#pragma once

#include "writer/convert/core/trace.h"
#include "writer/symbols/symbols.h"

/** All zeros is none. */
struct instructions {
	char **by_address;
	const char *failure;
};

void instructions_find(struct instructions *found, const struct trace *trace);
/** Gives them to their addresses, and frees them. */
void instructions_adopt(struct instructions *found, struct trace *trace);

static inline struct binary_description describe_module(const struct module *module)
{
	return (struct binary_description){ .path = module->path,
					    .build_id = module->build_id,
					    .image = module->image,
					    .image_size = module->image_size,
					    .copy_path = module->copy.path };
}
