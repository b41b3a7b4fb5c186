/* The driver loads this library in cuInit, as CUDA_INJECTION64_PATH names it. */
#include <stdatomic.h>

#include "preload/gpu/nvidia/parts.h"

#define TELLS_OF_FATAL_ERRORS (CUPTI_API_VERSION >= 22)

static const char *remedy_for(CUptiResult result)
{
	switch (result) {
	case CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED:
	case CUPTI_ERROR_INVALID_OPERATION:
		return "it serves one tool at a time, so switch off the program's own profiler or "
		       "the other tool";
	case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
	case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
		return "ask the administrator to let users profile the device";
	default:
		return "put a libcupti that suits the driver and the device first in "
		       "LD_LIBRARY_PATH";
	}
}

bool succeeded(CUptiResult result, const char *consequence)
{
	if (result == CUPTI_SUCCESS)
		return true;
	const char *name = NULL;
	cupti.cuptiGetResultString(result, &name);
	note("%s, as CUPTI answers %s; %s", consequence, name ? name : "with an unknown error",
	     remedy_for(result));
	return false;
}

static void on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
			const void *data)
{
	(void)unused;
	KEEP_ERRNO;
	if (domain == CUPTI_CB_DOMAIN_RUNTIME_API || domain == CUPTI_CB_DOMAIN_DRIVER_API)
		calls_take(domain, id, data);
#if TELLS_OF_FATAL_ERRORS
	if (domain == CUPTI_CB_DOMAIN_STATE && id == CUPTI_CBID_STATE_FATAL_ERROR) {
		flush_give_up();
		succeeded(((const CUpti_StateData *)data)->notification.result,
			  "the recording of the devices ended early");
	}
#endif
}

static void start_recording(void)
{
	CUpti_SubscriberHandle subscriber;
	/* First of all: the other calls would take CUPTI away from a tool that has it. */
	if (!succeeded(cupti.cuptiSubscribe(&subscriber, on_callback, NULL),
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
__attribute__((visibility("default"))) int InitializeInjection(void)
{
	KEEP_ERRNO;
	static _Atomic bool was_called;
	if (atomic_exchange(&was_called, true) || !port_open(ACCELERATOR_NVIDIA))
		return 1;
	const char *obstacle = cupti_libraries_load();
	if (obstacle) {
		note("a process is not recorded: %s", obstacle);
		return 1;
	}
	start_recording();
	/* Resets it, for a program that uses CUPTI too. */
	cupti.cuptiGetLastError();
	return 1;
}
