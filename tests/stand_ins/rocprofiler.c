/*
 * A stand-in for librocprofiler-sdk.so. VERSION, such as 500 or 10000, chooses its layouts, which
 * are written as offsets and share nothing with the code under test. The function that the
 * variable SDK_FAILS names returns 16.
 */
#include "rocprofiler.h"

#include <assert.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#ifndef VERSION
#define VERSION 10000
#endif
#define ANCESTOR_BYTES (VERSION >= 10000 ? 8 : 0)
#define COPY_BYTES (VERSION >= 10000 ? 96 : 80)
#define CONTEXT 0x1111
#define BUFFER 0x2222
#define HIP_KIND 5
#define CODE_OBJECT_KIND 10
#define CAPACITY 64

#define PUT(base, offset, type, value)                                                             \
	memcpy((char *)(base) + (offset), &(type){ value }, sizeof(type))

struct callback_record {
	uint64_t words[7 + ANCESTOR_BYTES / 8];
};
typedef void tracing_callback(struct callback_record record, void *call_data, void *data);
typedef void buffer_callback(uint64_t context, uint64_t buffer, void **headers, size_t count,
			     void *data, uint64_t dropped);

/* Operations are numbered differently in each version. */
static const char *const operations[] = {
#if VERSION >= 10000
	"hipGraphAddMemcpyNode",
#endif
	"hipMalloc",
	"hipLaunchKernel",
	"hipLaunchHostFunc",
	"hipMemcpy",
	"hipMemsetAsync",
	"hipDeviceSynchronize",
};
#define OPERATION_COUNT (int)(sizeof(operations) / sizeof(*operations))

static struct tool {
	size_t size;
	int (*initialize)(void *end_early, void *data);
	void (*finalize)(void *data);
	void *data;
} tool;
static bool is_configuring, is_started, has_ended, is_buffered[32];
static tracing_callback *callbacks[32];
static bool is_selected[OPERATION_COUNT];
static buffer_callback *deliver;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t headers[CAPACITY][2], payloads[CAPACITY][23], dropped, last_correlation;
static _Atomic int pending;
static _Atomic bool must_hang, hangs;

static bool must_fail(const char *function)
{
	const char *chosen = getenv("SDK_FAILS");
	return chosen && !strcmp(chosen, function);
}

uint64_t sdk_clock(uint64_t raw_time)
{
	return raw_time + raw_time / 4 + 86400000000000;
}

int rocprofiler_get_timestamp(uint64_t *ret)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC_RAW, &now);
	*ret = sdk_clock((uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec);
	return 0;
}

int rocprofiler_create_context(uint64_t *ret)
{
	if (must_fail(__func__))
		return 16;
	assert(is_configuring && !*ret);
	*ret = CONTEXT;
	return 0;
}

int rocprofiler_start_context(uint64_t context)
{
	if (must_fail(__func__))
		return 16;
	is_started = context == CONTEXT;
	return 0;
}

int rocprofiler_create_buffer(uint64_t context, size_t size, size_t watermark, int policy,
			      buffer_callback *callback, void *data, uint64_t *ret)
{
	if (must_fail(__func__))
		return 16;
	assert(context == CONTEXT && watermark <= size && policy == 2 && !data && !*ret);
	deliver = callback;
	*ret = BUFFER;
	return 0;
}

int rocprofiler_configure_buffer_tracing_service(uint64_t context, int kind, const int *selected,
						 size_t count, uint64_t buffer)
{
	if (must_fail(__func__))
		return 16;
	assert(is_configuring && context == CONTEXT && buffer == BUFFER && !selected && !count);
	is_buffered[kind] = true;
	return 0;
}

int rocprofiler_configure_callback_tracing_service(uint64_t context, int kind, const int *selected,
						   size_t count, tracing_callback *callback,
						   void *data)
{
	if (must_fail(__func__))
		return 16;
	assert(is_configuring && context == CONTEXT && !data && (kind == HIP_KIND) == (count > 0));
	callbacks[kind] = callback;
	for (size_t i = 0; i < count; i++)
		is_selected[selected[i]] = true;
	return 0;
}

int rocprofiler_iterate_callback_tracing_kind_operations(int kind, int (*visit)(int, int, void *),
							 void *data)
{
	if (must_fail(__func__))
		return 16;
	for (int i = 0; kind == HIP_KIND && i < OPERATION_COUNT && !visit(kind, i, data); i++)
		continue;
	return 0;
}

int rocprofiler_query_callback_tracing_kind_operation_name(int kind, int operation,
							   const char **name, uint64_t *length)
{
	assert(kind == HIP_KIND);
	*name = operations[operation];
	if (length)
		*length = strlen(*name);
	return 0;
}

int rocprofiler_query_available_agents(int format, int (*visit)(int, void **, size_t, void *),
				       size_t size, void *data)
{
	if (must_fail(__func__))
		return 16;
	static const char *const products[] = { "Processor", "Instinct A", "Instinct B" };
	uint64_t agents[3][VERSION >= 10000 ? 38 : 37];
	memset(agents, 0xee, sizeof(agents));
	assert(format == 1 && size <= sizeof(*agents));
	for (uint32_t i = 0; i < 3; i++) {
		PUT(agents[i], 0, uint64_t, sizeof(*agents));
		PUT(agents[i], 8, uint64_t, CPU_AGENT + i);
		PUT(agents[i], 16, uint32_t, i ? 2 : 1);
		PUT(agents[i], 108, uint32_t, 0xc000 + 0x109 * i);
		PUT(agents[i], 112, uint32_t, i);
		PUT(agents[i], 264, const char *, products[i]);
	}
	return visit(format, (void *[]){ agents[0], agents[1], agents[2] }, 3, data);
}

void sdk_overflow(void)
{
	pthread_mutex_lock(&lock);
	void *pointers[CAPACITY];
	for (int i = 0; i < pending; i++)
		pointers[i] = headers[i];
	if (pending)
		deliver(CONTEXT, BUFFER, pointers, (size_t)pending, NULL, dropped);
	pending = 0;
	pthread_mutex_unlock(&lock);
}

int rocprofiler_flush_buffer(uint64_t buffer)
{
	assert(buffer == BUFFER && !is_configuring && !has_ended);
	while (must_hang) {
		hangs = true;
		pause();
	}
	sdk_overflow();
	return 0;
}

void sdk_hang(void)
{
	must_hang = true;
	while (!hangs)
		usleep(1000);
}

static void end(void)
{
	if (tool.finalize)
		tool.finalize(tool.data);
	has_ended = true;
}

/* Only ours is loaded. As in the real one, an entry of a longer list needs a colon after it. */
static void *load_tool(void)
{
	const char *variable = getenv("ROCP_TOOL_LIBRARIES");
	char *list = strdup(variable ? variable : ""), *rest = list;
	if (strchr(list, ':'))
		*strrchr(list, ':') = '\0';
	void *library = NULL;
	for (const char *entry; !library && (entry = strsep(&rest, ":"));)
		library = strstr(entry, "liblo2s") ? dlopen(entry, RTLD_LAZY) : NULL;
	free(list);
	return library;
}

void sdk_start(void)
{
	void *library = load_tool();
	if (!library)
		return;
	struct tool *(*configure)(uint32_t, const char *, uint32_t, void *) =
		dlsym(library, "rocprofiler_configure");
	uint64_t client[3] = { VERSION >= 10000 ? 24 : 0 };
	is_configuring = true;
	const struct tool *result = configure(VERSION, "stand-in", 0, client);
	assert(VERSION < 10000 || client[0] == 24);
	if (result) {
		assert(result->size == 32);
		tool = *result;
		tool.initialize(NULL, tool.data);
	}
	is_configuring = false;
	atexit(end);
}

static void call_back(int kind, int operation, int phase, uint64_t correlation, void *payload)
{
	struct callback_record record;
	memset(&record, 0xee, sizeof(record));
	PUT(&record, 16, uint64_t, correlation);
	PUT(&record, 32 + ANCESTOR_BYTES, int, kind);
	PUT(&record, 36 + ANCESTOR_BYTES, int, operation);
	PUT(&record, 40 + ANCESTOR_BYTES, int, phase);
	PUT(&record, 48 + ANCESTOR_BYTES, void *, payload);
	if (is_started && callbacks[kind])
		callbacks[kind](record, &(uint64_t){ 0 }, NULL);
}

/* It is unloaded at once, and its name with it. */
void sdk_load_kernel(uint64_t kernel, const char *symbol)
{
	char *name = strdup(symbol);
	uint64_t object[4] = { 32, kernel, 1, 1 }, payload[9] = { 72, kernel, 1, (uintptr_t)name };
	call_back(CODE_OBJECT_KIND, 1, 1, 0, object);
	call_back(CODE_OBJECT_KIND, 2, 1, 0, payload);
	memset(name, '?', strlen(name));
	call_back(CODE_OBJECT_KIND, 2, 2, 0, payload);
	free(name);
}

uint64_t sdk_call(const char *name)
{
	uint64_t correlation = ++last_correlation;
	for (int i = 0; i < OPERATION_COUNT; i++) {
		for (int phase = 1; phase <= 2 && is_selected[i] && !strcmp(name, operations[i]);
		     phase++)
			call_back(HIP_KIND, i, phase, correlation, NULL);
	}
	return correlation;
}

/* `rest` goes to the offset 56. */
static void add(uint32_t kind, uint32_t operation, uint64_t size, uint64_t correlation,
		uint64_t start, uint64_t end, const uint64_t *rest, size_t rest_count)
{
	if (!is_started || !is_buffered[kind])
		return;
	pthread_mutex_lock(&lock);
	assert(pending < CAPACITY);
	void *payload = memset(payloads[pending], 0xee, sizeof(*payloads));
	PUT(payload, 0, uint64_t, size);
	PUT(payload, 8, uint32_t, kind);
	PUT(payload, 12, uint32_t, operation);
	PUT(payload, 16, uint64_t, correlation);
	PUT(payload, 40, uint64_t, start);
	PUT(payload, 48, uint64_t, end);
	memcpy((char *)payload + 56, rest, rest_count * 8);
	headers[pending][0] = (uint64_t)kind << 32 | 1;
	headers[pending++][1] = (uintptr_t)payload;
	pthread_mutex_unlock(&lock);
}

void sdk_dispatch(uint64_t correlation, uint64_t agent, uint64_t queue, uint64_t kernel,
		  uint64_t start, uint64_t end)
{
	add(11, 2, 184, correlation, start, end, (uint64_t[]){ 72, agent, queue, kernel }, 4);
}

void sdk_copy(uint64_t correlation, uint32_t direction, uint64_t from, uint64_t to, uint64_t bytes,
	      uint64_t start, uint64_t end)
{
	add(10, direction, COPY_BYTES, correlation, start, end, (uint64_t[]){ to, from, bytes }, 3);
}

void sdk_drop(uint64_t count)
{
	pthread_mutex_lock(&lock);
	dropped += count;
	pthread_mutex_unlock(&lock);
}

int sdk_pending(void)
{
	return pending;
}
