/* What a module of the conversion provides. Every member is optional. */
#pragma once

#include "writer/convert/core/definition_writer.h"
#include "writer/convert/core/event_writer.h"

/** @return false if the event refers to something undefined, and so was not written. */
typedef bool event_handler(struct event_writer *writer, const uint64_t *fields);

struct convert_module {
	/** The sizes of struct NAME_trace and struct NAME_location. Both start as zeros. */
	size_t trace_size, location_size;

	/** A kind of record belongs to one module. */
	void (*definitions[SPOOL_DEFINITION_KINDS_END])(struct trace *trace,
							const struct spool_record *record);
	/** Several threads call these and the next two, each for a location of its own. */
	event_handler *events[SPOOL_EVENT_KINDS_END];
	/** Events were dropped here: supply the ends of what is open. */
	void (*gap)(struct event_writer *writer);
	/** The same after the last event. Add the location's totals to the trace's. */
	void (*location_end)(struct event_writer *writer);

	/** All definitions are read. */
	void (*prepare)(struct trace *trace);
	/** All events are written. */
	void (*write_definitions)(struct definition_writer *writer);
	/** Appends to the summary's line of contents, as in ", 3 kernels". */
	void (*summarize)(const struct trace *trace, FILE *line);
	void (*deinit)(struct trace *trace);
};

/** Calls that member of each module that has it. */
#define CALL_HOOKS(trace, hook, ...)                                                               \
	for (size_t number = 0; number < CONVERT_MODULE_COUNT; number++)                           \
		if ((trace)->module_table[number]->hook)                                           \
	(trace)->module_table[number]->hook(__VA_ARGS__)

/** For what nests: I/O ends before the OpenMP construct around it. */
#define CALL_HOOKS_IN_REVERSE(trace, hook, ...)                                                    \
	for (size_t number = CONVERT_MODULE_COUNT; number-- > 0;)                                  \
		if ((trace)->module_table[number]->hook)                                           \
	(trace)->module_table[number]->hook(__VA_ARGS__)
