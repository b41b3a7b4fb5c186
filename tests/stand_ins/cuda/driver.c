/* Stands in for libcuda.so.1. DRIVER_VERSION in the environment makes it another release. */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "stand_in.h"

struct tool_hooks tool_hooks;
bool driver_is_torn_down;

static void tear_down(void)
{
	driver_is_torn_down = true;
}

CUresult cuInit(unsigned flags)
{
	static bool is_initialised;
	if (is_initialised)
		return CUDA_SUCCESS;
	is_initialised = true;
	const char *path = getenv("CUDA_INJECTION64_PATH");
	if (path) {
		void *tool = dlopen(path, RTLD_NOW);
		int (*initialise)(void) = tool ? dlsym(tool, "InitializeInjection") : NULL;
		errno = EDOM;
		if (!initialise || initialise() != 1 || errno != EDOM || dlerror())
			abort();
	}
	/* The worse order for a tool: this runs before the handler that it has just registered. */
	atexit(tear_down);
	return flags ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version)
{
	const char *wanted = getenv("DRIVER_VERSION");
	*version = wanted ? (int)strtol(wanted, NULL, 10) : 13000;
	return *version ? CUDA_SUCCESS : CUDA_ERROR_STUB_LIBRARY;
}

CUresult cuDeviceGet(CUdevice *device, int number)
{
	*device = 0x3b + number;
	return driver_is_torn_down ? CUDA_ERROR_DEINITIALIZED : CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device)
{
	snprintf(name, (size_t)size, "Stand-in %d", device);
	return CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char *address, int size, CUdevice device)
{
	snprintf(address, (size_t)size, "0000:%02X:00.0", device);
	return CUDA_SUCCESS;
}

static void announce(CUpti_ApiCallbackSite site, const char *name, uint32_t correlation)
{
	errno = EDOM;
	if (name && tool_hooks.call)
		tool_hooks.call(site, name, correlation);
	if (errno != EDOM)
		abort();
}

void stand_in_call(const char *outer, const char *inner, const struct work *work, size_t count)
{
	static _Atomic uint32_t last_correlation;
	uint32_t correlation = ++last_correlation;
	announce(CUPTI_API_ENTER, outer, correlation);
	cuInit(0);
	announce(CUPTI_API_ENTER, inner, correlation);
	for (size_t i = 0; tool_hooks.work && i < count; i++)
		tool_hooks.work(&work[i], correlation);
	announce(CUPTI_API_EXIT, inner, correlation);
	announce(CUPTI_API_EXIT, outer, correlation);
}
