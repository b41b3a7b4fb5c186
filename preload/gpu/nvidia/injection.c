/* The driver loads this library in cuInit, as CUDA_INJECTION64_PATH names it. */
#include "preload/gpu/nvidia/parts.h"

#define TELLS_OF_FATAL_ERRORS (CUPTI_API_VERSION >= 22)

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
