/* The entry that rocprofiler-sdk looks for, and the services that are asked of it. */
#include "base/lazy_library.h"
#include "base/strings.h"
#include "preload/gpu/amd/parts.h"

/** The library keeps two, with 16 bytes of index for each byte, which every flush clears. */
#define BUFFER_BYTES (128 * KIB)
#define MAX_OPERATIONS 4096

static bool is_version_0;

/* The HIP calls that launch, copy, fill or wait. They go by name, as each version adds some. */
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

static void hip_calls_take(const struct sdk_event *event, uint64_t correlation)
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

static void take_event(const struct sdk_event *event, uint64_t correlation)
{
	KEEP_ERRNO;
	const struct sdk_kernel_symbol *symbol = event->payload;
	if (event->kind == SDK_CALLBACK_HIP_RUNTIME) {
		buffering_begin();
		hip_calls_take(event, correlation);
	} else if (event->kind == SDK_CALLBACK_CODE_OBJECT &&
		   event->operation == SDK_KERNEL_SYMBOL && event->phase == SDK_PHASE_ENTER) {
		buffering_begin();
		kernel_name_add(symbol->kernel, symbol->name);
	}
}

static void take_record_0(struct sdk_callback_record_0 record, UNUSED void *call_data,
			  UNUSED void *data)
{
	take_event(&record.event, record.correlation[0]);
}

static void take_record_1(struct sdk_callback_record_1 record, UNUSED void *call_data,
			  UNUSED void *data)
{
	take_event(&record.event, record.correlation[0]);
}

static uint32_t subscribe(struct sdk_id context, uint32_t kind, const int32_t *operations,
			  size_t count)
{
	void (*callback)(void) =
		is_version_0 ? (void (*)(void))take_record_0 : (void (*)(void))take_record_1;
	return sdk.configure_callback_tracing_service(context, kind, operations, count, callback,
						      NULL);
}

static bool succeeds(uint32_t status, const char *step)
{
	if (status != SDK_SUCCESS)
		tracer_note(
			"nothing is recorded, as rocprofiler-sdk refuses to %s (status %u); see "
			"whether rocprofv3 works here, and run no other profiler",
			step, status);
	return status == SDK_SUCCESS;
}

static void subscribe_to_calls(struct sdk_id context)
{
	sdk.iterate_callback_tracing_kind_operations(SDK_CALLBACK_HIP_RUNTIME, consider, NULL);
	if (!chosen_count || subscribe(context, SDK_CALLBACK_HIP_RUNTIME, chosen, chosen_count))
		tracer_note("the calls of HIP are missing, as rocprofiler-sdk does not report "
			    "them; see whether rocprofv3 --hip-trace works here");
}

static int initialize(UNUSED void (*end_early)(void), UNUSED void *data)
{
	struct sdk_id context = { 0 }, buffer = { 0 };
	if (!succeeds(activity_prepare(), "list the devices"))
		return -1;
	if (!succeeds(sdk.create_context(&context), "create a context"))
		return -1;
	/* The other policy gets no second buffer to go on with during a flush. */
	uint32_t status = sdk.create_buffer(context, BUFFER_BYTES, BUFFER_BYTES / 2,
					    SDK_POLICY_LOSSLESS, activity_take, NULL, &buffer);
	if (!succeeds(status, "create a buffer"))
		return -1;
	if (!succeeds(subscribe(context, SDK_CALLBACK_CODE_OBJECT, NULL, 0), "name kernels"))
		return -1;
	__auto_type enable = sdk.configure_buffer_tracing_service;
	if (!succeeds(enable(context, SDK_BUFFERED_DISPATCH, NULL, 0, buffer), "trace kernels"))
		return -1;
	if (!succeeds(enable(context, SDK_BUFFERED_COPY, NULL, 0, buffer), "trace copies"))
		return -1;
	subscribe_to_calls(context);
	buffering_prepare(buffer);
	return succeeds(sdk.start_context(context), "start") ? 0 : -1;
}

static void finalize(UNUSED void *data)
{
	buffering_end();
}

/** @param caller An address in rocprofiler-sdk, whose symbols need not be global. */
static bool sdk_find_functions(const void *caller)
{
	// clang-format off
#define FUNCTION(name) { "rocprofiler_" #name, &sdk.name }
	// clang-format on
	static const struct lazy_function functions[] = {
		FUNCTION(create_context),
		FUNCTION(start_context),
		FUNCTION(create_buffer),
		FUNCTION(flush_buffer),
		FUNCTION(configure_buffer_tracing_service),
		FUNCTION(configure_callback_tracing_service),
		FUNCTION(iterate_callback_tracing_kind_operations),
		FUNCTION(query_callback_tracing_kind_operation_name),
		FUNCTION(query_available_agents),
		FUNCTION(get_timestamp),
	};
	Dl_info info;
	void *library =
		dladdr(caller, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
	const char *missing =
		lazy_resolve(library ? library : RTLD_DEFAULT, functions, COUNT_OF(functions));
	if (missing)
		tracer_note("nothing is recorded, as rocprofiler-sdk lacks %s; use ROCm 6.3 to 7",
			    missing);
	return !missing;
}

static bool knows_layouts(uint32_t version)
{
	is_version_0 = version >= SDK_VERSION(0, 5) && version < SDK_VERSION(0, 7);
	if (is_version_0 || (version >= SDK_VERSION(1, 0) && version < SDK_VERSION(2, 0)))
		return true;
	tracer_note("nothing is recorded, as rocprofiler-sdk %u.%u is unknown; use ROCm 6.3 to 7",
		    version / 10000, version / 100 % 100);
	return false;
}

/** @param client Left alone: its name is optional, and has moved between versions. */
EXPORT struct sdk_tool *rocprofiler_configure(uint32_t version, UNUSED const char *version_text,
					      UNUSED uint32_t priority, UNUSED void *client)
{
	KEEP_ERRNO;
	static struct sdk_tool tool = { .size = sizeof(tool),
					.initialize = initialize,
					.finalize = finalize };
	/* A second copy of rocprofiler-sdk would hand out the same ids. */
	if (tracer || !tracer_connect(ACCELERATOR_AMD))
		return NULL;
	if (knows_layouts(version) && sdk_find_functions(__builtin_return_address(0)))
		return &tool;
	dlerror();
	return NULL;
}
