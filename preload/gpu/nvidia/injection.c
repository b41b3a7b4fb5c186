/*
 * The driver loads this library in cuInit, as CUDA_INJECTION64_PATH names it. It then takes the
 * program's calls of the runtime and the driver, on the thread that makes them.
 */
#include "preload/gpu/nvidia/call_roles.h"
#include "preload/gpu/nvidia/parts.h"

/** The library may be newer than the headers. CUDA 13.0 has about 800 in the driver. */
#define MAX_CALLBACK_IDS 2048
#define TELLS_OF_FATAL_ERRORS (CUPTI_API_VERSION >= 22)

struct call {
	const char *name;
	enum call_role role;
};

static struct call runtime_calls[MAX_CALLBACK_IDS], driver_calls[MAX_CALLBACK_IDS];

static struct call *calls_of(CUpti_CallbackDomain domain)
{
	return domain == CUPTI_CB_DOMAIN_RUNTIME_API ? runtime_calls : driver_calls;
}

/** @return The last failure. */
static CUptiResult enable_domain(CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain,
				 size_t *enabled)
{
	CUptiResult failure = CUPTI_ERROR_UNKNOWN;
	for (CUpti_CallbackId id = 1; id < MAX_CALLBACK_IDS; id++) {
		const char *cupti_name = NULL;
		if (cupti.cuptiGetCallbackName(domain, id, &cupti_name) || !cupti_name)
			continue;
		struct call_name name = call_plain_name(cupti_name);
		struct call *call = &calls_of(domain)[id];
		call->role = call_role_of(name);
		call->name = call->role == CALL_IGNORED ? NULL : strndup(name.start, name.length);
		if (!call->name)
			continue;
		CUptiResult result = cupti.cuptiEnableCallback(1, subscriber, domain, id);
		if (result == CUPTI_SUCCESS)
			++*enabled;
		else
			failure = result;
	}
	return failure;
}

static void calls_enable(CUpti_SubscriberHandle subscriber)
{
	/* CUPTI still names functions that are long gone, so single refusals mean nothing. */
	size_t enabled = 0;
	enable_domain(subscriber, CUPTI_CB_DOMAIN_RUNTIME_API, &enabled);
	CUptiResult failure = enable_domain(subscriber, CUPTI_CB_DOMAIN_DRIVER_API, &enabled);
	if (!enabled)
		cupti_check(failure, "calls are not recorded");
}

static void begin(const struct call *call, const CUpti_CallbackData *data)
{
	if (call->role == CALL_RESET)
		flush_before_reset();
	struct runtime_call record = {
		.correlation = data->correlationId,
		.starts_work = call->role == CALL_LAUNCH || call->role == CALL_TRANSFER,
	};
	tracer->call_begin(ACCELERATOR_NVIDIA, &record, call->name);
}

static void end(const struct call *call, const CUpti_CallbackData *data)
{
	tracer->call_end(ACCELERATOR_NVIDIA);
	/* Both cudaError_t and CUresult are enumerations in which 0 is success. */
	const int *error = data->functionReturnValue;
	if (error && *error)
		return;
	if (call->role == CALL_LAUNCH)
		atomic_store_explicit(&last_launch, data->correlationId, memory_order_relaxed);
	flush_start();
}

/* The driver's calls within one of the runtime share its correlation, and so add nothing. */
static void calls_take(CUpti_CallbackDomain domain, CUpti_CallbackId id,
		       const CUpti_CallbackData *data)
{
	const struct call *call = id < MAX_CALLBACK_IDS ? &calls_of(domain)[id] : NULL;
	if (!call || !call->name)
		return;
	if (data->callbackSite == CUPTI_API_ENTER) {
		if (cuda_call_depth++ == 0)
			begin(call, data);
	} else if (cuda_call_depth) {
		/* The call that has loaded this library ends without a beginning. */
		if (cuda_call_depth == 1)
			end(call, data);
		cuda_call_depth--;
	}
}

static void on_callback(UNUSED void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id,
			const void *data)
{
	KEEP_ERRNO;
	if (domain == CUPTI_CB_DOMAIN_RUNTIME_API || domain == CUPTI_CB_DOMAIN_DRIVER_API)
		calls_take(domain, id, data);
#if TELLS_OF_FATAL_ERRORS
	if (domain == CUPTI_CB_DOMAIN_STATE && id == CUPTI_CBID_STATE_FATAL_ERROR) {
		flush_give_up();
		cupti_check(((const CUpti_StateData *)data)->notification.result,
			    "the recording of the devices ended early");
	}
#endif
}

static void start_recording(void)
{
	CUpti_SubscriberHandle subscriber;
	/* First of all: the other calls would take CUPTI away from a tool that has it. */
	if (!cupti_check(cupti.cuptiSubscribe(&subscriber, on_callback, NULL),
			 "a process is not recorded"))
		return;
	if (!activities_enable()) {
		cupti.cuptiUnsubscribe(subscriber);
		return;
	}
	flush_init();
	calls_enable(subscriber);
#if TELLS_OF_FATAL_ERRORS
	/* An older library refuses, and a later flush then fails. */
	cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_STATE,
				  CUPTI_CBID_STATE_FATAL_ERROR);
#endif
}

/** @return Always success, so that CUDA starts as it would without us. */
EXPORT int InitializeInjection(void)
{
	KEEP_ERRNO;
	static _Atomic bool was_called;
	if (atomic_exchange(&was_called, true) || !tracer_connect(ACCELERATOR_NVIDIA))
		return 1;
	const char *failure = cupti_libraries_load();
	if (failure) {
		tracer_note("a process is not recorded: %s", failure);
		return 1;
	}
	start_recording();
	/* Resets it, for a program that uses CUPTI too. */
	cupti.cuptiGetLastError();
	return 1;
}
