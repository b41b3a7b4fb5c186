#include "writer/convert/core/trace.h"

#include "writer/convert/core/text.h"

uint32_t trace_bytes(struct trace *trace, const char *text, size_t size)
{
	AUTO_FREE char *escaped = text_escape(text, size, MAX_STRING_SIZE);
	size = strlen(escaped);
	trace->longest_string = max_u64(trace->longest_string, size);
	return string_set_add(&trace->strings, escaped, size);
}

uint32_t trace_string(struct trace *trace, const char *text)
{
	return trace_bytes(trace, text, strlen(text));
}

const char *trace_property(const struct trace *trace, const char *name)
{
	for (size_t i = 0; i < trace->property_values.count; i++) {
		if (!strcmp(trace->property_names.strings.items[i].text, WITHOUT_PREFIX(name)))
			return trace->property_values.items[i];
	}
	return NULL;
}

uint32_t trace_region(struct trace *trace, const struct region *region)
{
	return string_set_add(&trace->regions, (const char *)region, sizeof(*region));
}
