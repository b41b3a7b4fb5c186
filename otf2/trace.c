#include "otf2/trace.h"

#include "base/strings.h"

const char *trace_property(const struct trace *trace, const char *name)
{
	array_for_each (property, &trace->properties) {
		if (!strcmp(property->name, name))
			return property->value;
	}
	return NULL;
}

uint64_t trace_number(const struct trace *trace, const char *name)
{
	const char *text = trace_property(trace, name);
	return text ? strtoull(text, NULL, 10) : 0;
}

int cpu_of_location(const struct location *location)
{
	if (location->tid || !starts_with(location->name, CPU_SAMPLES_PREFIX))
		return -1;
	return (int)strtol(location->name + strlen(CPU_SAMPLES_PREFIX), NULL, 10);
}

bool selection_has(const struct selection *selection, const struct trace *trace, uint32_t index)
{
	const struct location *location = &trace->locations.items[index];
	return (selection->location == NONE || selection->location == index) &&
	       (!selection->tid || selection->tid == location->tid) &&
	       (selection->rank == NO_RANK || selection->rank == process_of(trace, index)->rank);
}

bool selection_is_whole(const struct selection *selection, const struct trace *trace)
{
	return !selection->from && selection->to >= trace->duration && !selection->tid &&
	       selection->rank == NO_RANK && selection->location == NONE;
}
