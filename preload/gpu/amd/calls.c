/* The HIP calls that launch, copy, fill or wait. They go by name, as each version adds some. */
#include "base/strings.h"
#include "preload/gpu/amd/parts.h"

#define MAX_OPERATIONS 4096

static struct call {
	const char *name; /**< NULL unless it is chosen. */
	bool starts_work;
} calls[MAX_OPERATIONS];
static int32_t chosen[MAX_OPERATIONS];
static size_t chosen_count;

static bool starts_work(const char *name)
{
	static const char *const prefixes[] = { "hipMemcpy", "hipDrvMemcpy", "hipMemset" };
	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (starts_with(name, prefixes[i]))
			return true;
	return strstr(name, "Launch") && !strstr(name, "HostFunc");
}

static int consider(uint32_t kind, int32_t operation, UNUSED void *data)
{
	const char *name = NULL;
	if (operation < 0 || operation >= MAX_OPERATIONS || calls[operation].name ||
	    sdk.query_callback_tracing_kind_operation_name(kind, operation, &name, NULL) || !name)
		return 0;
	if (starts_work(name) || strstr(name, "Synchronize")) {
		calls[operation] = (struct call){ .name = name, .starts_work = starts_work(name) };
		chosen[chosen_count++] = operation;
	}
	return 0;
}

size_t hip_calls_choose(const int32_t **operations_ret)
{
	sdk.iterate_callback_tracing_kind_operations(SDK_CALLBACK_HIP_RUNTIME, consider, NULL);
	*operations_ret = chosen;
	return chosen_count;
}

void hip_calls_take(const struct sdk_event *event, uint64_t correlation)
{
	if ((uint32_t)event->operation >= MAX_OPERATIONS || !calls[event->operation].name)
		return;
	const struct call *call = &calls[event->operation];
	if (event->phase == SDK_PHASE_ENTER)
		tracer->call_begin(ACCELERATOR_AMD,
				   &(struct runtime_call){ .correlation = correlation,
							   .starts_work = call->starts_work },
				   call->name);
	else if (event->phase == SDK_PHASE_EXIT)
		tracer->call_end(ACCELERATOR_AMD);
}
