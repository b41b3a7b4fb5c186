/* As much of rocprofiler-sdk's binary interface as is used here, for 0.5, 0.6 and 1.0. */
#pragma once

#include "base/util.h"

#define SDK_VERSION(major, minor) ((major)*10000 + (minor)*100)

enum {
	SDK_SUCCESS = 0,
	SDK_POLICY_LOSSLESS = 2,
	SDK_CATEGORY_TRACING = 1,
	SDK_BUFFERED_COPY = 10,
	SDK_BUFFERED_DISPATCH = 11,
	SDK_CALLBACK_HIP_RUNTIME = 5,
	SDK_CALLBACK_CODE_OBJECT = 10,
	SDK_KERNEL_SYMBOL = 2, /**< An operation of code objects. */
	SDK_PHASE_ENTER = 1,   /**< Also of loading. */
	SDK_PHASE_EXIT = 2,
	SDK_AGENT_FORMAT = 1,
	SDK_AGENT_GPU = 2,
};

enum sdk_direction {
	SDK_HOST_TO_HOST = 1,
	SDK_HOST_TO_DEVICE,
	SDK_DEVICE_TO_HOST,
	SDK_DEVICE_TO_DEVICE,
};

/** Of a context or a buffer. */
struct sdk_id {
	uint64_t handle;
};

/** What rocprofiler_configure returns. */
struct sdk_tool {
	size_t size;
	int (*initialize)(void (*end_early)(void), void *data);
	void (*finalize)(void *data);
	void *data;
};

/** The start of an agent: a CPU or a GPU. */
struct sdk_agent {
	uint64_t size, id;
	uint32_t type;
	uint32_t unused_counts[22];
	uint32_t pci_location; /**< 8 bits of bus, 5 of device and 3 of function. */
	uint32_t pci_domain;
	uint32_t unused_properties[37];
	const char *product;
};

struct sdk_header {
	uint32_t category, kind;
	const void *payload;
};

/** How the payloads of dispatches and copies start. Later versions add to their ends. */
struct sdk_span {
	uint64_t size;
	uint32_t kind, operation;
	uint64_t correlation, external_correlation;
	uint64_t thread, start, end;
};

struct sdk_dispatch {
	struct sdk_span span;
	uint64_t rest_size, agent, queue, kernel;
};

struct sdk_copy {
	struct sdk_span span; /**< Its operation is an enum sdk_direction. */
	uint64_t to_agent, from_agent, bytes;
};

struct sdk_kernel_symbol {
	uint64_t size, kernel, code_object;
	const char *name;
};

struct sdk_event {
	uint32_t kind;
	int32_t operation;
	uint32_t phase;
	const void *payload;
};

/* Callbacks get one of these by value. The correlation has grown by a word in 1.0. */

struct sdk_callback_record_0 {
	uint64_t context, thread, correlation[2];
	struct sdk_event event;
};

struct sdk_callback_record_1 {
	uint64_t context, thread, correlation[3];
	struct sdk_event event;
};

/** @param dropped Since the buffer was created. */
typedef void sdk_buffer_callback(struct sdk_id context, struct sdk_id buffer,
				 struct sdk_header **headers, size_t count, void *data,
				 uint64_t dropped);
typedef int sdk_agents_callback(uint32_t format, const void **agents, size_t count, void *data);
/** @return 0 to go on. */
typedef int sdk_operation_callback(uint32_t kind, int32_t operation, void *data);

/** Each is exported with "rocprofiler_" before its name, and returns a status. */
struct sdk {
	uint32_t (*create_context)(struct sdk_id *ret);
	uint32_t (*start_context)(struct sdk_id context);
	uint32_t (*create_buffer)(struct sdk_id context, size_t size, size_t watermark,
				  uint32_t policy, sdk_buffer_callback *callback, void *data,
				  struct sdk_id *ret);
	uint32_t (*flush_buffer)(struct sdk_id buffer);
	/* In these two, a count of 0 selects all operations. */
	uint32_t (*configure_buffer_tracing_service)(struct sdk_id context, uint32_t kind,
						     const int32_t *operations, size_t count,
						     struct sdk_id buffer);
	uint32_t (*configure_callback_tracing_service)(struct sdk_id context, uint32_t kind,
						       const int32_t *operations, size_t count,
						       void (*callback)(void), void *data);
	uint32_t (*iterate_callback_tracing_kind_operations)(uint32_t kind,
							     sdk_operation_callback *callback,
							     void *data);
	uint32_t (*query_callback_tracing_kind_operation_name)(uint32_t kind, int32_t operation,
							       const char **name_ret,
							       uint64_t *length_ret);
	uint32_t (*query_available_agents)(uint32_t format, sdk_agents_callback *callback,
					   size_t agent_size, void *data);
	uint32_t (*get_timestamp)(uint64_t *ret);
};
