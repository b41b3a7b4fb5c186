/*
 * Stands in for CUPTI's callback API. CUPTI_VERSION in the environment makes it another release.
 */
#include <cupti_version.h>
#include <stdlib.h>

#include "stand_in.h"

#define ID_COUNT (sizeof(names) / sizeof(*names))

/** By id. The real library spells them so. */
static const char *const names[] = {
	"INVALID",
	"cudaMalloc_v3020",
	"cudaGetLastError_v3020",
	"__cudaLaunchKernel_v13000",
	"cudaLaunchKernel_ptsz_v7000",
	"cudaGraphLaunch_v10000",
	"cudaMemcpy_v3020",
	"cudaMemcpyPeer_v4000",
	"cudaMemset_v3020",
	"cudaDeviceSynchronize_v3020",
	"cudaDeviceReset_v3020",
	"cuLaunchKernel",
	"cuGraphLaunch",
	"cuMemcpyHtoD_v2",
	"cuCtxSynchronize",
};
static bool is_enabled[ID_COUNT], wants_fatal_errors;
static CUpti_CallbackFunc callback;

static CUpti_CallbackDomain domain_of(size_t id)
{
	return strstr(names[id], "cuda") ? CUPTI_CB_DOMAIN_RUNTIME_API : CUPTI_CB_DOMAIN_DRIVER_API;
}

static void call(CUpti_ApiCallbackSite site, const char *name, uint32_t correlation)
{
	CUpti_CallbackId id = 0;
	while (strcmp(names[id], name)) {
		if (++id == ID_COUNT)
			abort();
	}
	CUresult result = CUDA_SUCCESS;
	CUpti_CallbackData data = { .callbackSite = site,
				    .functionName = name,
				    .functionReturnValue = site == CUPTI_API_EXIT ? &result : NULL,
				    .correlationId = correlation };
	if (callback && is_enabled[id])
		callback(NULL, domain_of(id), id, &data);
}

static void fail_fatally(void)
{
#if CUPTI_API_VERSION >= 22
	CUpti_StateData data = { .notification.result = CUPTI_ERROR_UNKNOWN };
	if (wants_fatal_errors)
		callback(NULL, CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR, &data);
#endif
	callback = NULL;
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
	const char *wanted = getenv("CUPTI_VERSION");
	*version = wanted ? (uint32_t)strtol(wanted, NULL, 10) : CUPTI_API_VERSION;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text)
{
	*text = result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED
			? "CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED"
			: "CUPTI_ERROR_UNKNOWN";
	return CUPTI_SUCCESS;
}

CUptiResult cuptiGetLastError(void)
{
	return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc function,
			   void *data)
{
	if (callback)
		return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
	callback = function;
	*subscriber = data;
	tool_hooks.call = call;
	tool_hooks.fail_fatally = fail_fatally;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber)
{
	(void)subscriber;
	callback = NULL;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name)
{
	*name = id < ID_COUNT && domain == domain_of(id) ? names[id] : NULL;
	return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber,
				CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
	(void)subscriber;
	if (domain > CUPTI_CB_DOMAIN_NVTX)
		wants_fatal_errors = enable;
	else if (id < ID_COUNT && domain == domain_of(id))
		is_enabled[id] = enable;
	else
		return CUPTI_ERROR_INVALID_PARAMETER;
	return CUPTI_SUCCESS;
}
