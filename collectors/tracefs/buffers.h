/* Records tracepoints into one buffer for each CPU, which wakes when a quarter full. */
#pragma once

#include "collectors/collector.h"
#include "collectors/tracefs/tracefs.h"

enum trace_scope {
	TRACE_AS_CHOSEN, /**< The program; with -a the node, and with --cgroup that. */
	TRACE_WHOLE_NODE,
};

struct trace_request {
	const uint16_t *ids; /**< Of the formats. */
	size_t id_count;
	enum trace_scope scope;
	const char *filter; /**< In the kernel's language. May be NULL. */
	size_t bytes;	    /**< Of each buffer; 0 leaves it to -m. */
	const char *loss;   /**< The sentence for records that did not fit. */
	bool wants_abi;
};

struct trace_buffers;

typedef void trace_visitor(void *state, const struct trace_record *record);

/** @return NULL, or the cause and the remedy, which the caller frees. */
char *trace_buffers_create(const struct collector_context *context,
			   const struct trace_request *request, struct trace_buffers **ret);
void trace_buffers_destroy(struct trace_buffers *buffers);

/** Visits one CPU's records after another's. @return Whether any were lost, which it reports. */
bool trace_buffers_read(struct trace_buffers *buffers, bool is_last, trace_visitor *visit,
			void *state);

/** A row of --check: whether this user can record a tracepoint, on the node or in a program. */
void trace_check(check_printer *print, const char *subject, const char *name, bool on_node);
